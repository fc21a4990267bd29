// The fits of each kind of child. A start never depends on an earlier fit, so neither does a score.
#pragma once

#include <cstddef>
#include <span>

#include "regression/design.hpp"
#include "regression/effort.hpp"
#include "regression/newton.hpp"

namespace pgmkit::regression {

// The rows of group g run from entry g up to entry g + 1.
using GroupStarts = std::span<const std::size_t>;

// The mode's point ends with the log precision of the offsets.
struct GroupedMode {
  Mode mode;
  Vector offsets;
};

// A logistic, softmax or Poisson regression.
Mode fit_generalised(const Sample& sample, const Design::Variable& child, Criterion criterion,
                     Effort& effort);

// The same with random intercepts, starting from the given point.
GroupedMode fit_generalised(const Sample& sample, const Design::Variable& child,
                            Criterion criterion, GroupStarts groups, Vector start, Effort& effort);

// `products` is among the terms and then the child. The log of the residual precision follows the
// coefficients. Without groups the start may be empty.
GroupedMode fit_normal(const Sample& sample, const Matrix& products, Criterion criterion,
                       GroupStarts groups, Vector start, Effort& effort);

}  // namespace pgmkit::regression
