#include "regression/fitter.hpp"

#include <cmath>
#include <limits>
#include <numeric>
#include <optional>

#include "regression/bounds.hpp"
#include "regression/cells.hpp"

namespace pgmkit::regression {
namespace {

// A term is collinear if earlier ones leave no more than this share of its squares unexplained.
constexpr double kCollinearShare = 1e-11;

Sample with_terms(Sample sample, const std::vector<std::size_t>& kept) {
  for (std::size_t index = 0; index < kept.size(); ++index) {
    sample.terms[index] = sample.terms[kept[index]];
  }
  sample.terms.resize(kept.size());
  return sample;
}

// Whether the intercept determines the child, which comes last. It then has no density, and like a
// constant category is given probability one.
bool is_constant(const Matrix& products) {
  const Matrix alone = products.restricted(std::vector<std::size_t>{0, products.size() - 1});
  return !Cholesky::dropping(alone, alone, kCollinearShare).keeps(1);
}

// The likelihood can have one mode with sizeable offsets and another with next to none. `plain` is
// the fit without offsets, and `fit_from` fits from a point that ends with their log precision.
template <class FitFrom>
GroupedMode best_grouped(const Mode& plain, Criterion criterion, FitFrom fit_from) {
  constexpr double kSizeable = 0, kNegligible = 10;
  const auto from = [&](double log_precision) {
    Vector start = plain.point;
    start.push_back(log_precision);
    return fit_from(std::move(start));
  };
  GroupedMode first = from(kSizeable);
  const double rounding = 1e-10 * (1 + std::abs(plain.peak));
  if (first.mode.converged && first.mode.peak > plain.peak - rounding) return first;
  // Under the prior, a mode without sizeable offsets always peaks a little below the plain fit.
  if (first.mode.converged && criterion == Criterion::laplace && first.mode.point.back() > 5) {
    return first;
  }
  GroupedMode second = from(kNegligible);
  const bool is_better = second.mode.converged && second.mode.peak > first.mode.peak + rounding;
  return !first.mode.converged || is_better ? second : first;
}

}  // namespace

Fitter::Fitter(const Observations& observations, Criterion criterion,
               const RegressionKernels& kernels, Worker worker)
    : criterion_(criterion),
      design_(observations, criterion, kernels, worker),
      products_(design_) {}

std::size_t Fitter::coefficient_count(Node child, NodeSpan parents) const {
  return design_.term_count(parents) * design_[child].responses.size();
}

std::size_t Fitter::parameter_count(Node child, NodeSpan parents) const {
  if (design_[child].responses.empty()) return 0;
  return coefficient_count(child, parents) + (design_[child].link == Link::identity) + has_groups();
}

Matrix Fitter::products(Node child, NodeSpan parents, Effort& effort) {
  NodeSet variables{design_.intercept()};
  variables.insert(variables.end(), parents.begin(), parents.end());
  if (design_[child].link == Link::identity) variables.push_back(child);
  effort.add(static_cast<double>(40 * variables.size() * variables.size()));
  return products_.among(variables, child, effort);
}

std::vector<std::size_t> Fitter::kept_terms(Node child, NodeSpan parents, Effort& effort) {
  std::vector<std::size_t> kept(design_.term_count(parents));
  std::iota(kept.begin(), kept.end(), 0);
  if (criterion_ == Criterion::laplace) return kept;
  const Matrix squares = products(child, parents, effort);
  const Cholesky factor = Cholesky::dropping(squares, squares, kCollinearShare);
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

  if (variable.link == Link::identity) {
    kept.push_back(design_.term_count(parents));
    const Matrix squares = products(child, parents, effort).restricted(kept);
    if (criterion_ == Criterion::likelihood && is_constant(squares)) return certain;
    result = fit_normal(sample, squares, criterion_, {}, {}, effort);
    if (has_groups() && result.mode.converged) {
      result = best_grouped(result.mode, criterion_, [&](Vector start) {
        return fit_normal(sample, squares, criterion_, groups, std::move(start), effort);
      });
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
  return best_grouped(result.mode, criterion_, [&](Vector start) {
    return fit_generalised(sample, variable, criterion_, groups, std::move(start), effort);
  });
}

Vector Fitter::bound_additions(Node child, NodeSpan parents, const Vector& point,
                               NodeSpan candidates, Effort& effort) {
  // A normal child's fits cost less than a pass over the rows.
  if (candidates.empty() || point.empty() || has_groups() ||
      design_[child].link == Link::identity) {
    return Vector(candidates.size(), std::numeric_limits<double>::infinity());
  }
  const Sample sample =
      with_terms(design_.sample(child, parents), kept_terms(child, parents, effort));
  return regression::bound_additions(design_, child, sample, point, candidates, criterion_, effort);
}

}  // namespace pgmkit::regression
