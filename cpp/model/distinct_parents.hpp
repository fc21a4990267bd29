// The different values that a node's parents take in at most kTreeRows rows. In inference most
// parents are the same in every row, and the others often repeat.
#pragma once

#include <array>
#include <vector>

#include "kernels/boosting_kernels.hpp"
#include "model/conditional.hpp"

namespace pgmkit::model {

// Copies a column's numbers or codes.
void read_as_reals(const Rows& rows, std::size_t column, count::RowBlock block, double* values);

// It may list a configuration twice, where looking for repeats would not pay.
class DistinctParents {
 public:
  void read(const Rows& rows, const count::Axes& family, count::RowBlock block);

  std::size_t size() const { return size_; }
  // The configuration that a row of the block has.
  std::size_t of(std::size_t row) const { return configurations_[row]; }

  bool varies(std::size_t parent) const { return varies_[parent]; }
  // By configuration, or just one if the parent does not vary.
  const double* values(std::size_t parent) const { return &values_[parent * kernels::kTreeRows]; }
  std::uint32_t group(std::size_t configuration) const { return groups_[configuration]; }
  kernels::TreeRows for_trees() const { return {size_, values_.data(), varies_.data()}; }

 private:
  void merge_repeats();

  std::size_t size_ = 0;
  std::vector<double> values_;
  std::vector<std::uint8_t> varies_;
  std::array<std::uint32_t, kernels::kTreeRows> groups_;
  std::array<std::uint8_t, kernels::kTreeRows> configurations_;
};

}  // namespace pgmkit::model
