// The fits of each kind of child. A start never depends on an earlier fit, so neither does a score.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "local/regression/design.hpp"
#include "local/regression/effort.hpp"
#include "local/regression/newton.hpp"

namespace pgmkit::local::regression {

// The rows of group g run from entry g up to entry g + 1.
using GroupStarts = std::span<const std::size_t>;

// The mode's point ends with the log precision of the offsets.
struct GroupedMode {
  Mode mode;
  math::Vector offsets;
};

// A logistic, softmax or Poisson regression.
Mode fit_generalised(const Sample& sample, const Design::Variable& child, Criterion criterion,
                     Effort& effort);

// The same with random intercepts, starting from the given point.
GroupedMode fit_generalised(const Sample& sample, const Design::Variable& child,
                            Criterion criterion, GroupStarts groups, math::Vector start,
                            Effort& effort);

// A start for that fit: the slopes that hold within groups, and offsets as large as they need.
// There is none if no group's outcomes vary.
std::optional<math::Vector> within_group_start(const Sample& sample, GroupStarts groups,
                                               math::Vector coefficients, Effort& effort);

// What quadrature adds to the log-likelihood that Laplace's method gives at such a fit.
double integration_error(const Sample& sample, GroupStarts groups, const GroupedMode& fit,
                         Effort& effort);

// `products` is among the terms and then the child. The log of the residual precision follows the
// coefficients. Without groups the start may be empty.
GroupedMode fit_normal(const Sample& sample, const math::Matrix& products, Criterion criterion,
                       GroupStarts groups, math::Vector start, Effort& effort);

// Starts for that fit with groups: one near each mode whose offsets are not negligible.
std::vector<math::Vector> normal_starts(const Sample& sample, const math::Matrix& products,
                                        Criterion criterion, GroupStarts groups, Effort& effort);

}  // namespace pgmkit::local::regression
