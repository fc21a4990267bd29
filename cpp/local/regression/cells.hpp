// Merges the rows that agree on all parents, which leaves a logit or Poisson likelihood as it is.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "local/regression/design.hpp"
#include "local/regression/effort.hpp"

namespace pgmkit::local::regression {

class Cells {
 public:
  // Whether the parents have few enough configurations.
  static bool pay_off(const Design& design, Node child, NodeSpan parents);

  Cells(const Design& design, Node child, NodeSpan parents, Effort& effort);

  // Has one row for each occupied cell, with its mean response. Valid while this object lives.
  Sample sample() const { return sample_; }

 private:
  std::vector<math::Vector> columns_;
  Sample sample_;
};

// The same for a grouped sample without parents: each group becomes one row, and its padding.
class GroupTotals {
 public:
  GroupTotals(const Sample& sample, std::span<const std::size_t> group_starts, Effort& effort);

  // Both are valid while this object lives.
  const Sample& sample() const { return sample_; }
  std::span<const std::size_t> starts() const { return starts_; }

 private:
  std::vector<math::Vector> means_;
  math::Vector weights_;
  std::vector<std::size_t> starts_;
  Sample sample_;
};

}  // namespace pgmkit::local::regression
