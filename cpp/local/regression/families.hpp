// The fits of each kind of child. A start never depends on an earlier fit, so neither does a score.
#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "local/regression/design.hpp"
#include "local/regression/effort.hpp"
#include "local/regression/newton.hpp"
#include "local/regression/sweep.hpp"

namespace pgmkit::local::regression {

// Offsets with a higher log precision have a standard deviation under 0.1.
inline constexpr double kMaxSizeableLogPrecision = 5;
// So weak a prior leaves an offset or a coefficient free, but keeps it finite under separation.
inline constexpr double kWeakPrecision = 1e-4;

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

// A start for that fit from the fit without offsets, if a quadratic approximation of each group's
// likelihood shows just one mode in their precision.
std::optional<math::Vector> pooled_start(const Sample& sample, Criterion criterion,
                                         GroupStarts groups, const Mode& plain, Effort& effort);

// Whether the slopes that hold within groups are so near the fit's that they have no other mode.
bool has_slopes_of_groups(const Sample& sample, GroupStarts groups, const GroupedMode& fit,
                          Effort& effort);

// Another start: the slopes that hold within groups, and offsets as large as they need.
// There is none if no group's outcomes vary.
std::optional<math::Vector> within_group_start(const Sample& sample, GroupStarts groups,
                                               math::Vector coefficients, Effort& effort);

// What quadrature adds to the log-likelihood that Laplace's method gives at such a fit.
double integration_error(const Sample& sample, GroupStarts groups, const GroupedMode& fit,
                         Effort& effort);

// What a normal regression needs to know of groups: the means of its terms and then its child.
struct GroupMeans {
  GroupMeans() = default;
  GroupMeans(const Sample& sample, GroupStarts starts, Effort& effort);

  // Groups of equal weight matter only through their number and the sum of their means' outer
  // products. So many of them are replaced by a few that have the same totals.
  struct Group {
    double weight, count;
    math::Vector means;
  };
  std::vector<Group> pooled;
  math::Vector weights, means;  // by actual group
};

// `products` is among the terms and then the child. The log of the residual precision follows the
// coefficients. Without groups the start may be empty.
GroupedMode fit_normal(const math::Matrix& products, Criterion criterion, const GroupMeans& groups,
                       math::Vector start, Effort& effort);

// Starts for that fit with groups: one near each mode whose offsets are not negligible.
std::vector<math::Vector> normal_starts(const math::Matrix& products, Criterion criterion,
                                        const GroupMeans& groups, Effort& effort);

}  // namespace pgmkit::local::regression
