#include "local/regression/fitter.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <optional>
#include <utility>

#include "local/regression/bounds.hpp"
#include "local/regression/cells.hpp"

namespace pgmkit::local::regression {
namespace {

Sample with_terms(Sample sample, const std::vector<std::size_t>& kept) {
  for (std::size_t index = 0; index < kept.size(); ++index) {
    sample.terms[index] = sample.terms[kept[index]];
  }
  sample.terms.resize(kept.size());
  return sample;
}

// Whether the intercept determines the child, which comes last. It then has no density, and like a
// constant category is given probability one.
bool is_constant(const math::Matrix& products) {
  const math::Matrix alone = products.restricted(std::vector<std::size_t>{0, products.size() - 1});
  return !math::Cholesky::dropping(alone, alone, math::kCollinearShare).keeps(1);
}

double rounding_of(const Mode& mode) { return kValueRounding * (1 + std::abs(mode.peak)); }

bool is_higher(const Mode& mode, const Mode& other) {
  return mode.converged && (!other.converged || mode.peak > other.peak + rounding_of(other));
}

void keep_better(GroupedMode& best, GroupedMode other) {
  if (is_higher(other.mode, best.mode)) best = std::move(other);
}

// Whether a fit with offsets is no worse than the `plain` one without them shows to be possible.
bool is_plausible(const Mode& mode, const Mode& plain, Criterion criterion) {
  if (!mode.converged) return false;
  // Under the prior, a mode without sizeable offsets always peaks a little below the plain fit.
  return mode.peak > plain.peak - rounding_of(plain) ||
         (criterion == Criterion::laplace && mode.point.back() > kMaxSizeableLogPrecision);
}

// The likelihood can have one mode with sizeable offsets and another with next to none. `plain` is
// the fit without offsets, and `fit_from` fits from a point that ends with their log precision.
template <class FitFrom>
GroupedMode from_pooled(const Mode& plain, Criterion criterion, FitFrom fit_from) {
  // Two starts, far enough apart to find a mode with group offsets and one without.
  constexpr double kSizeable = 0, kNegligible = 10;
  const auto from = [&](double log_precision) {
    math::Vector start = plain.point;
    start.push_back(log_precision);
    return fit_from(std::move(start));
  };
  GroupedMode first = from(kSizeable);
  if (!is_plausible(first.mode, plain, criterion)) keep_better(first, from(kNegligible));
  return first;
}

// Where slopes within groups differ from those between them, each kind can have its own mode.
GroupedMode best_normal(const Sample& sample, const math::Matrix& products, Criterion criterion,
                        GroupStarts starts, const Mode& plain, Effort& effort) {
  const GroupMeans groups(sample, starts, effort);
  const auto fit_from = [&](math::Vector start) {
    return fit_normal(products, criterion, groups, std::move(start), effort);
  };
  const auto log_ratio = [](const math::Vector& point) {
    return point[point.size() - 2] - point.back();
  };
  GroupedMode best = from_pooled(plain, criterion, fit_from);
  for (math::Vector& start : normal_starts(products, criterion, groups, effort)) {
    const bool is_found =
        best.mode.converged && std::abs(log_ratio(start) - log_ratio(best.mode.point)) < 0.5;
    if (!is_found) keep_better(best, fit_from(std::move(start)));
  }
  return best;
}

// Whether the start has much the same offsets as the mode, and coefficients within its uncertainty.
bool leads_to(const math::Vector& start, const Mode& mode) {
  if (!mode.converged || mode.is_at_infinity) return false;
  math::Vector difference(start.size());
  for (std::size_t index = 0; index < difference.size(); ++index)
    difference[index] = start[index] - mode.point[index];
  const double in_log_precision = std::exchange(difference.back(), 0);
  return std::abs(in_log_precision) < 0.5 &&
         math::dot(difference, mode.hessian.times(difference)) < 1;
}

GroupedMode best_generalised(const Sample& sample, const Design::Variable& child,
                             Criterion criterion, GroupStarts groups, const Mode& plain,
                             Effort& effort) {
  const auto fit_from = [&](math::Vector start) {
    return fit_generalised(sample, child, criterion, groups, std::move(start), effort);
  };
  GroupedMode best;
  if (std::optional<math::Vector> start = pooled_start(sample, criterion, groups, plain, effort)) {
    best = fit_from(std::move(*start));
  }
  if (!is_plausible(best.mode, plain, criterion)) {
    best = from_pooled(plain, criterion, fit_from);
  } else if (has_slopes_of_groups(sample, groups, best, effort)) {
    return best;
  }
  // Pooled coefficients may be on their way to infinity, where the Hessian vanishes.
  const math::Vector origin = plain.is_at_infinity ? math::Vector(plain.point.size()) : plain.point;
  std::optional<math::Vector> start = within_group_start(sample, groups, origin, effort);
  if (!start || leads_to(*start, best.mode)) return best;
  GroupedMode within = fit_from(std::move(*start));
  if (!is_higher(within.mode, best.mode)) return best;
  // For a rare outcome in small groups, Laplace's method invents a mode with huge offsets.
  const auto exact_peak = [&](const GroupedMode& fit) {
    return fit.mode.peak + integration_error(sample, groups, fit, effort);
  };
  return best.mode.converged && exact_peak(within) < exact_peak(best) ? best : within;
}

// The point of a grouped fit without parents, with slopes of zero.
math::Vector with_flat_slopes(const math::Vector& point, const Sample& sample) {
  math::Vector result(sample.coefficient_count());
  for (std::size_t equation = 0; equation < sample.responses.size(); ++equation) {
    result[equation * sample.terms.size()] = point[equation];
  }
  result.push_back(point.back());
  return result;
}

}  // namespace

Fitter::Fitter(const Observations& observations, Criterion criterion,
               const kernels::RegressionKernels& kernels, Worker worker)
    : criterion_(criterion),
      design_(observations, criterion, kernels, worker),
      products_(design_) {}

std::size_t Fitter::coefficient_count(Node child, NodeSpan parents) const {
  return design_.term_count(parents) * design_[child].responses.size();
}

std::size_t Fitter::parameter_count(Node child, NodeSpan parents) const {
  if (design_[child].responses.empty()) return 0;
  return coefficient_count(child, parents) + (design_[child].link == kernels::Link::identity) +
         has_groups();
}

math::Matrix Fitter::products(Node child, NodeSpan parents, Effort& effort) {
  NodeSet variables{design_.intercept()};
  variables.insert(variables.end(), parents.begin(), parents.end());
  if (design_[child].link == kernels::Link::identity) variables.push_back(child);
  effort.add(static_cast<double>(40 * variables.size() * variables.size()));
  return products_.among(variables, child, effort);
}

std::vector<std::size_t> Fitter::kept_terms(Node child, NodeSpan parents, Effort& effort) {
  std::vector<std::size_t> kept(design_.term_count(parents));
  std::iota(kept.begin(), kept.end(), 0);
  if (criterion_ == Criterion::laplace) return kept;
  const math::Matrix squares = products(child, parents, effort);
  const math::Cholesky factor = math::Cholesky::dropping(squares, squares, math::kCollinearShare);
  std::erase_if(kept, [&](std::size_t term) { return !factor.keeps(term); });
  return kept;
}

GroupedMode Fitter::fit(Node child, NodeSpan parents, Effort& effort) {
  const Design::Variable& variable = design_[child];
  GroupedMode result, certain;
  certain.mode.converged = true;
  if (variable.responses.empty() || variable.total_weight == 0) return certain;
  std::vector<std::size_t> kept = kept_terms(child, parents, effort);
  const Sample sample = with_terms(design_.sample(child, parents), kept);
  const GroupStarts groups = design_.group_starts();

  if (variable.link == kernels::Link::identity) {
    kept.push_back(design_.term_count(parents));
    const math::Matrix squares = products(child, parents, effort).restricted(kept);
    if (criterion_ == Criterion::likelihood && is_constant(squares)) return certain;
    result = fit_normal(squares, criterion_, {}, {}, effort);
    if (has_groups() && result.mode.converged) {
      result = best_normal(sample, squares, criterion_, groups, result.mode, effort);
    }
    if (criterion_ == Criterion::likelihood) {
      result.mode.score -= variable.total_weight * std::log(variable.scale);
    }
    return result;
  }

  std::optional<Cells> cells;
  if (Cells::pay_off(design_, child, parents)) cells.emplace(design_, child, parents, effort);
  result.mode = fit_generalised(cells ? with_terms(cells->sample(), kept) : sample, variable,
                                criterion_, effort);
  if (!has_groups() || !result.mode.converged) return result;
  if (parents.empty()) {
    const GroupTotals totals(sample, groups, effort);
    return best_generalised(totals.sample(), variable, criterion_, totals.starts(), result.mode,
                            effort);
  }
  result = best_generalised(sample, variable, criterion_, groups, result.mode, effort);
  // Slopes of zero are allowed, so a mode below that of no parents is not the highest.
  const Mode alone = alone_
                         .get({child},
                              [&] {
                                Effort uncounted = effort;  // as it depends on which fit came first
                                return Alone{fit(child, {}, uncounted).mode};
                              })
                         ->mode;
  if (alone.converged && (!result.mode.converged || alone.peak > result.mode.peak)) {
    keep_better(result, fit_generalised(sample, variable, criterion_, groups,
                                        with_flat_slopes(alone.point, sample), effort));
  }
  return result;
}

math::Vector Fitter::bound_additions(Node child, NodeSpan parents, const GroupedMode& fit,
                                     NodeSpan candidates, bool may_estimate, Effort& effort) {
  // Without groups, a normal child's fits cost less than a pass over the rows.
  if (candidates.empty() || fit.mode.point.empty() ||
      (design_[child].link == kernels::Link::identity && !has_groups())) {
    return math::Vector(candidates.size(), std::numeric_limits<double>::infinity());
  }
  const Sample sample =
      with_terms(design_.sample(child, parents), kept_terms(child, parents, effort));
  return regression::bound_additions(design_, child, sample, fit, candidates, criterion_,
                                     may_estimate, effort);
}

}  // namespace pgmkit::local::regression
