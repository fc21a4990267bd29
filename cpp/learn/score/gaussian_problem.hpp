// The data and the score from which both kinds of Gaussian scorer are made.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "count/linear_terms.hpp"
#include "kernels/kernels.hpp"
#include "learn/score/collinearity.hpp"

namespace pgmkit::learn::score {

// The pseudo-counts behind BGe's prior on the means, and on the precision matrix. The latter has
// that many degrees of freedom beyond the number of columns plus one.
struct WishartPrior {
  double mean_weight, precision_weight;
};

// The rows from which some children learn: those where no intervention set them.
struct Subsample {
  const bool* left_out;  // by row; null if there are none
  double penalty_per_parameter;
};

// Its views must outlive any scorer that is made from it.
struct GaussianProblem {
  std::vector<count::MixedColumn> columns;
  std::size_t rows;
  const double* weights;                    // null if each row weighs 1
  std::vector<Subsample> subsamples;        // the first leaves nothing out
  std::vector<std::uint32_t> subsample_of;  // by child
  std::vector<bool> may_be_parent;          // by node; others are only slower to score
  std::optional<WishartPrior> bge;          // without it, the score is a penalised likelihood
  const kernels::Kernels* kernels;
  Collinearity* collinearity;
  std::function<void()> warn;  // of the collinear fits noted so far; any thread may call it

  // The rows with any weight that the subsample keeps, or else leaves out. They may be listed in
  // `storage`.
  count::RowSet rows_of(const Subsample& subsample, bool kept,
                        std::vector<std::uint32_t>& storage) const {
    if (kept && subsample.left_out == nullptr && weights == nullptr)
      return {rows, nullptr, nullptr};
    storage.clear();
    for (std::uint32_t row = 0; row < rows; ++row) {
      const bool is_kept = subsample.left_out == nullptr || !subsample.left_out[row];
      if (is_kept == kept && (weights == nullptr || weights[row] > 0)) storage.push_back(row);
    }
    return {storage.size(), storage.data(), weights};
  }
};

}  // namespace pgmkit::learn::score
