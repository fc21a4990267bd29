// Merges the rows that agree on all parents, which leaves a logit or Poisson likelihood as it is.
#pragma once

#include <vector>

#include "regression/design.hpp"
#include "regression/effort.hpp"

namespace pgmkit::regression {

class Cells {
 public:
  // Whether the parents have few enough configurations.
  static bool pay_off(const Design& design, Node child, NodeSpan parents);

  Cells(const Design& design, Node child, NodeSpan parents, Effort& effort);

  // Has one row for each occupied cell, with its mean response. Valid while this object lives.
  Sample sample() const { return sample_; }

 private:
  std::vector<Vector> columns_;
  Sample sample_;
};

}  // namespace pgmkit::regression
