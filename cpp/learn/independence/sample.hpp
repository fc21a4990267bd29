// The columns that tests read.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "count/linear_terms.hpp"
#include "kernels/kernels.hpp"

namespace pgmkit::learn::independence {

struct Variable {
  count::MixedColumn column;
  kernels::Link link;
  const bool* was_set = nullptr;  // by row; null if it never was
  bool has_missing = false;

  // A missing value is NaN, or a code past the states.
  bool is_missing(std::size_t row) const {
    if (column.is_numeric()) return std::isnan(column.values[row]);
    return column.categories.visit(
        [&](const auto* codes) { return codes[row] >= column.categories.states; });
  }
};

// Borrowed views.
struct Sample {
  std::vector<Variable> variables;
  std::size_t rows;
  std::span<const double> weights;  // empty if each row weighs 1
  const kernels::Kernels* kernels;

  double weight(std::size_t row) const { return weights.empty() ? 1 : weights[row]; }
  const count::Column& categories(Node node) const { return variables[node].column.categories; }
};

}  // namespace pgmkit::learn::independence
