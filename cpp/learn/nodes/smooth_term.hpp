// One parent's part of an additive model: a linear spline, or an effect for each state.
#pragma once

#include "learn/nodes/sample.hpp"
#include "model/additive_predictor.hpp"

namespace pgmkit::learn::nodes {

// Its values at the levels, which are knots or states, are sums of basis functions. Their
// coefficients are independent normals, whose variance is that of their component.
struct SmoothTerm {
  SmoothTerm(const Variable& parent, const Distinct& distinct, std::size_t max_knots);

  std::size_t functions() const { return components.size(); }
  // The function that has these values, by level and equation. It goes on beyond the data.
  model::Effect effect(std::vector<double> values, std::size_t equations) const;

  std::size_t levels;
  std::vector<double> knots;               // empty for a label
  std::vector<model::Interpolation> rows;  // for a label, its state with no share of the next
  std::vector<double> basis;               // by function and level; empty for a label's indicators
  // Of each function: 0 for the trend or a label's states, 1 for a bend, 2 for the rest.
  std::vector<std::size_t> components;
  bool is_linear_in_values = false;  // whether the trend is in the values, and not in their ranks
  bool is_bounded = false;
};

}  // namespace pgmkit::learn::nodes
