// A sum of oblivious decision trees (Kohavi & Li 1995) with several outputs.
#pragma once

#include <bit>
#include <cmath>
#include <stdexcept>
#include <vector>

#include "kernels/kernels.hpp"

namespace pgmkit::model {

struct ObliviousTrees {
  static constexpr std::size_t kMaxDepth = 8;  // so that a byte numbers the leaves

  std::size_t outputs = 2;
  std::vector<std::uint8_t> depths;
  std::vector<kernels::TreeSplit> splits;
  std::vector<float> leaves;  // by tree, leaf and output

  // The kernels take only some numbers of outputs.
  static std::size_t padded(std::size_t outputs) {
    return outputs < 2 ? 2 : std::bit_ceil(outputs);
  }

  bool empty() const { return depths.empty(); }
  kernels::TreesView view() const {
    return {depths.size(), outputs, depths.data(), splits.data(), leaves.data()};
  }

  // Writes the sums by row and output, and pads them to whole vectors of rows.
  void sum(const kernels::Kernels& kernels, const kernels::TreeRows& rows,
           std::vector<float>& sums) const {
    sums.assign(kernels::in_whole_vectors(rows.count) * outputs, 0);
    kernels.boosting->add_trees(view(), rows, sums.data());
  }

  // Throws std::invalid_argument unless the parts agree.
  void check(std::size_t features) const {
    std::size_t levels = 0, values = 0;
    bool is_valid = outputs == padded(outputs) && outputs <= kernels::kMaxTreeOutputs;
    for (const std::size_t depth : depths) {
      is_valid &= depth <= kMaxDepth;
      levels += depth;
      values += is_valid ? outputs << depth : 0;
    }
    for (const kernels::TreeSplit& split : splits) is_valid &= split.feature < features;
    for (const float value : leaves) is_valid &= std::isfinite(value);
    if (!is_valid || levels != splits.size() || values != leaves.size()) {
      throw std::invalid_argument("the trees' depths, splits and leaves do not agree");
    }
  }
};

}  // namespace pgmkit::model
