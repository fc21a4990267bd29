// Where linear predictors, or differences between them, move by at most r, the Hessian shrinks by
// at most exp(-r). So a Newton step that moves them little bounds the gain that is left.
#include "local/regression/bounds.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "local/regression/newton.hpp"
#include "local/regression/offsets.hpp"

namespace pgmkit::local::regression {
namespace {

constexpr double kNoBound = std::numeric_limits<double>::infinity();

// A gain is about half the score statistic (Rao 1948), and in a table never above the whole of it.
// That says little if the candidate explains much of what is left.
double generous_gain(double statistic, double log_likelihood) {
  return statistic < -log_likelihood / 10 ? statistic + 1 : kNoBound;
}

// An outlier can hide a term's effect from the statistic, by swelling its variance.
bool is_free_of_outliers(const Design::Variable& variable, Criterion criterion) {
  constexpr double kMaxDeviations = 6;  // beyond it a value is an outlier; a rule of thumb
  // Under the priors, a count keeps its own units.
  if (variable.link == kernels::Link::log && criterion == Criterion::laplace) return false;
  return std::ranges::all_of(variable.terms, [](const Term& term) {
    return std::max(-term.low, term.high) < kMaxDeviations;
  });
}

// The most that the step moves one equation's predictor against another's or the baseline's.
double reach_of_step(const Sample& sample, const math::Vector& step) {
  const std::size_t terms = sample.terms.size(), equations = sample.responses.size();
  const auto change = [&](std::size_t equation, std::size_t term) {
    return equation < equations ? step[equation * terms + term] : 0;
  };
  double reach = 0;
  for (std::size_t rising = 0; rising <= equations; ++rising) {
    for (std::size_t falling = 0; falling <= equations; ++falling) {
      double sum = 0, most = 0;
      for (std::size_t index = 0; index < terms; ++index) {
        const Term& term = sample.terms[index];
        const double difference = change(rising, index) - change(falling, index);
        const double rise = std::max(difference * term.low, difference * term.high);
        // A row has at most one of a variable's indicators.
        const bool is_rival = term.codes != nullptr && term.codes == sample.terms[index - 1].codes;
        if (!is_rival) sum += most;
        most = is_rival ? std::max(most, rise) : rise;
      }
      reach = std::max(reach, sum + most);
    }
  }
  return reach;
}

// The same for any step of unit length, as the Hessian measures length.
double reach_of_unit_step(const Sample& sample, const math::Matrix& covariance) {
  const math::Vector extents = extents_of(sample);
  const std::size_t terms = sample.terms.size();
  double largest = 0;
  for (std::size_t first = 0; first < extents.size(); first += terms) {
    double variance = 0;
    for (std::size_t row = first; row < first + terms; ++row) {
      for (std::size_t column = first; column < first + terms; ++column) {
        variance += std::abs(covariance(row, column)) * extents[row] * extents[column];
      }
    }
    largest = std::max(largest, variance);
  }
  return std::sqrt(largest) * (sample.responses.size() > 1 ? 2 : 1);
}

double bound(const Sample& sample, const math::Vector& point, Expansion here, Criterion criterion,
             bool may_estimate) {
  const bool has_priors = criterion == Criterion::laplace;
  if (has_priors) add_priors(here, point, point.size());
  const math::Cholesky hessian = math::Cholesky::raising(here.hessian);
  const math::Vector step = hessian.solve(here.gradient);
  const double decrement = math::dot(step, here.gradient);
  // The means after a linearised step are a point of the dual problem, if they stay positive, and
  // that bounds the likelihood. The determinant needs a bound on the distance to the mode as well.
  const double reach = has_priors
                           ? std::sqrt(decrement) * reach_of_unit_step(sample, hessian.inverse())
                           : reach_of_step(sample, step);
  if (!(reach < 1)) {
    return may_estimate && !has_priors ? here.value + generous_gain(decrement, here.value)
                                       : kNoBound;
  }
  // The factor is at least (r + (1 - r) ln(1 - r)) / r^2.
  const double peak = here.value + decrement * (1 + reach * (1 + 2 * reach) / 3) / 2;
  if (!has_priors) return peak;
  return laplace_score(peak, hessian, point, point.size()) -
         static_cast<double>(point.size()) * std::log1p(-reach) / 2;
}

struct ScoreTest {
  explicit ScoreTest(Expansion followed) {
    for (std::size_t row = 0; row < followed.gradient.size(); ++row) {
      followed.hessian(row, row) += kCoefficientPrecision;
    }
    const math::Cholesky factor = math::Cholesky::raising(followed.hessian);
    statistic = math::dot(factor.solve(followed.gradient), followed.gradient);
    log_determinant = factor.log_determinant();
  }

  double statistic, log_determinant;
};

// What the terms could take from the squares between the groups, if those within did not count.
double between_groups(Expansion as_fitted, const Expansion& free) {
  for (std::size_t row = 0; row < free.gradient.size(); ++row) {
    as_fitted.gradient[row] -= free.gradient[row];
    for (std::size_t column = 0; column <= row; ++column) {
      as_fitted.hessian.set_both(row, column,
                                 as_fitted.hessian(row, column) - free.hessian(row, column));
    }
  }
  return ScoreTest(std::move(as_fitted)).statistic;
}

// A candidate may bring a mode with much larger offsets, so it is also tried with free ones.
math::Vector estimate_with_groups(const Design& design, Node child, Sample widest,
                                  std::size_t fitted, const GroupedMode& fit, NodeSpan candidates,
                                  Criterion criterion, Effort& effort) {
  // Beyond this precision of a normal child, the differences of sums below lose too many digits.
  constexpr double kMaxResidualPrecision = 1e6;
  // What the determinant can give back for a coefficient that runs off under separation.
  constexpr double kSeparationSlack = 3;
  struct Extension {
    std::size_t first, added;
    Expansion as_fitted, free;  // what it changes that the offsets follow
  };
  math::Vector weights;
  if (widest.link == kernels::Link::identity) {
    const double precision = std::exp(fit.mode.point[fitted]);
    if (precision > kMaxResidualPrecision) return math::Vector(candidates.size(), kNoBound);
    weights.assign(widest.weights, widest.weights + widest.rows);
    for (double& weight : weights) weight *= precision;
    widest.weights = weights.data();
  }
  const std::size_t equations = widest.responses.size();
  std::vector<Extension> extensions;  // the first adds nothing
  for (std::size_t index = 0, first = 0; index <= candidates.size(); ++index) {
    const std::size_t added = index == 0 ? 0 : design[candidates[index - 1]].terms.size();
    const std::size_t size = equations * (fitted + added);
    extensions.push_back({first, added, Expansion(size), Expansion(size)});
    first += added;
  }

  Sweep sweep(widest, fitted, effort);
  sweep.clear();
  const double precision = std::exp(fit.mode.point.back());
  double groups = 0;
  for_each_batch(design.group_starts(), fit.offsets, [&](const GroupBatch& batch, std::size_t) {
    sweep.add(fit.mode.point, batch);
    for (std::size_t group = 0; group < batch.size(); ++group) {
      groups += sweep.information(group) > 0;
    }
    const FollowedOffsets as_fitted(sweep, batch, precision, precision);
    const FollowedOffsets free(sweep, batch, precision, kWeakPrecision);
    for (Extension& extension : extensions) {
      as_fitted.add_to(extension.as_fitted, extension.first, extension.added);
      free.add_to(extension.free, extension.first, extension.added);
      const auto size = static_cast<double>(extension.free.gradient.size());
      effort.add(500 + size * size * (5 + 0.1 * static_cast<double>(batch.size())));
    }
  });
  const double log_likelihood = sweep.value() - design[child].log_factorials;
  const auto tests_of = [&](const Extension& extension) {
    const Expansion own = sweep.expansion(extension.first, extension.added);
    return std::pair(ScoreTest(with_changes(own, extension.as_fitted)),
                     ScoreTest(with_changes(own, extension.free)));
  };

  const auto [plain, plain_free] = tests_of(extensions[0]);
  math::Vector bounds;
  for (const Extension& extension : std::span(extensions).subspan(1)) {
    const auto [wider, wider_free] = tests_of(extension);
    const double statistic = wider.statistic - plain.statistic;
    const double within = wider_free.statistic - plain_free.statistic;
    double gain = generous_gain(std::max({statistic, within, 0.0}), log_likelihood);
    if (criterion == Criterion::laplace) {
      gain += static_cast<double>(equations * extension.added) *
                  (std::log(kCoefficientPrecision) / 2 + kSeparationSlack) -
              (wider.log_determinant - plain.log_determinant) / 2;
    }
    // What explains most of a few groups' differences also shrinks their variance, and gains more.
    // A normal child can do so even against the slope within groups, by widening its residuals.
    const double between = widest.link == kernels::Link::identity
                               ? between_groups(extension.as_fitted, extension.free)
                               : 0;
    const bool is_trusted = std::max(statistic - within, between) < groups / 2 &&
                            is_free_of_outliers(design[candidates[bounds.size()]], criterion);
    bounds.push_back(is_trusted ? fit.mode.score + gain : kNoBound);
  }
  return bounds;
}

}  // namespace

math::Vector bound_additions(const Design& design, Node child, Sample sample,
                             const GroupedMode& fit, NodeSpan candidates, Criterion criterion,
                             bool may_estimate, Effort& effort) {
  const std::size_t fitted = sample.terms.size();
  Sample widest = sample;
  for (const Node node : candidates) {
    widest.terms.insert(widest.terms.end(), design[node].terms.begin(), design[node].terms.end());
  }
  if (!design.group_starts().empty()) {
    if (!may_estimate) return math::Vector(candidates.size(), kNoBound);
    return estimate_with_groups(design, child, widest, fitted, fit, candidates, criterion, effort);
  }
  const math::Vector& coefficients = fit.mode.point;
  Sweep sweep(widest, fitted, effort);
  sweep.run(coefficients);

  math::Vector bounds;
  std::size_t first = 0;
  for (const Node node : candidates) {
    const std::vector<Term>& added = design[node].terms;
    sample.terms.resize(fitted);
    sample.terms.insert(sample.terms.end(), added.begin(), added.end());
    math::Vector point(sample.coefficient_count());
    for (std::size_t equation = 0; equation < sample.responses.size(); ++equation) {
      std::copy_n(&coefficients[equation * fitted], fitted, &point[equation * sample.terms.size()]);
    }
    Expansion here = sweep.expansion(first, added.size());
    here.value -= design[child].log_factorials;
    bounds.push_back(bound(sample, point, std::move(here), criterion,
                           may_estimate && is_free_of_outliers(design[node], criterion)));
    effort.add(600 + std::pow(static_cast<double>(point.size()), 3) / 6);
    first += added.size();
  }
  return bounds;
}

}  // namespace pgmkit::local::regression
