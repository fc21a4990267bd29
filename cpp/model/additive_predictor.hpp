// A sum of one function of each parent, and of the row's group, for one or more equations.
#pragma once

#include <vector>

#include "model/distinct_parents.hpp"

namespace pgmkit::model {

// Linear between the knots and constant beyond them. Without knots, it has a value for each state.
struct Effect {
  std::vector<double> knots;
  std::vector<double> values;  // by knot or state, and equation
};

// Where a number lies among the knots.
struct Interpolation {
  std::uint32_t knot;
  double share;  // of the way to the next

  Interpolation() = default;
  Interpolation(std::uint32_t first, double fraction) : knot(first), share(fraction) {}
  Interpolation(const std::vector<double>& knots, double value);
};

struct AdditivePredictor {
  std::vector<std::uint32_t> parent_states;  // zero for a number
  std::vector<double> intercepts;            // by equation
  std::vector<Effect> effects;               // by parent
  std::vector<double> group_offsets;         // by group and equation
  double group_sd = 0;

  // Throws std::invalid_argument unless the parts agree.
  void check() const;
  bool fits(const Rows& rows, const count::Axes& family) const;

  // Writes the equations' `sums` for each configuration, and its logistic scale: 1, or more in a
  // new group, whose offset is unknown.
  void evaluate(const DistinctParents& parents, double* sums, double* scales) const;
};

}  // namespace pgmkit::model
