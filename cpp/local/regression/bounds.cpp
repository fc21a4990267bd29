// Where linear predictors, or differences between them, move by at most r, the Hessian shrinks by
// at most exp(-r). So a Newton step that moves them little bounds the gain that is left.
#include "local/regression/bounds.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "local/regression/newton.hpp"
#include "local/regression/sweep.hpp"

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

// Sums over groups of the expansions in the coefficients, as each group's offset follows them.
class FollowedOffsets {
 public:
  FollowedOffsets(std::size_t size, double precision) : total_(size), precision_(precision) {}

  // `pull` has the Hessian's entries between each coefficient and the offset.
  void add(const Expansion& own, const math::Vector& pull, const Sweep& sweep, double offset) {
    const double depth = sweep.offset_hessian() + precision_;
    const double derivative = sweep.offset_gradient() - precision_ * offset;
    for (std::size_t row = 0; row < pull.size(); ++row) {
      const double share = pull[row] / depth;
      total_.gradient[row] += own.gradient[row] - share * derivative;
      for (std::size_t column = 0; column < pull.size(); ++column) {
        total_.hessian(row, column) += own.hessian(row, column) - share * pull[column];
      }
    }
  }

  struct Summary {
    double statistic, log_determinant;
  };

  Summary summarise() const {
    math::Matrix hessian = total_.hessian;
    for (std::size_t row = 0; row < hessian.size(); ++row) {
      hessian(row, row) += kCoefficientPrecision;
    }
    const math::Cholesky factor = math::Cholesky::raising(hessian);
    return {math::dot(factor.solve(total_.gradient), total_.gradient), factor.log_determinant()};
  }

 private:
  Expansion total_;
  double precision_;
};

// A candidate may bring a mode with much larger offsets, so it is also tried with free ones.
math::Vector estimate_with_groups(const Design& design, Node child, const Sample& widest,
                                  std::size_t fitted, const GroupedMode& fit, NodeSpan candidates,
                                  Criterion criterion, Effort& effort) {
  constexpr double kFreePrecision = 1e-4;
  // What the determinant can give back for a coefficient that runs off under separation.
  constexpr double kSeparationSlack = 3;
  struct Extension {
    std::size_t first, added;
    FollowedOffsets as_fitted, free;
  };
  const std::size_t equations = widest.responses.size();
  std::vector<Extension> extensions;  // the first adds nothing
  for (std::size_t index = 0, first = 0; index <= candidates.size(); ++index) {
    const std::size_t added = index == 0 ? 0 : design[candidates[index - 1]].terms.size();
    const std::size_t size = equations * (fitted + added);
    extensions.push_back(
        {first, added, {size, std::exp(fit.mode.point.back())}, {size, kFreePrecision}});
    first += added;
  }

  Sweep sweep(widest, fitted, effort);
  const GroupStarts starts = design.group_starts();
  double log_likelihood = -design[child].log_factorials, groups = 0;
  for (std::size_t group = 0; group < fit.offsets.size(); ++group) {
    Sweep::Options options{starts[group], starts[group + 1]};
    options.offset = fit.offsets[group];
    sweep.run(fit.mode.point, options);
    log_likelihood += sweep.value();
    groups += sweep.offset_hessian() > 0;
    for (Extension& extension : extensions) {
      const Expansion own = sweep.expansion(extension.first, extension.added);
      math::Vector pull(own.gradient.size());
      for (std::size_t first = 0; first < pull.size(); first += fitted + extension.added) {
        for (std::size_t row = 0; row < pull.size(); ++row) pull[row] += own.hessian(first, row);
      }
      extension.as_fitted.add(own, pull, sweep, options.offset);
      extension.free.add(own, pull, sweep, options.offset);
      effort.add(static_cast<double>(100 + 2 * pull.size() * pull.size()));
    }
  }

  const auto plain = extensions[0].as_fitted.summarise();
  const double plain_free = extensions[0].free.summarise().statistic;
  math::Vector bounds;
  for (const Extension& extension : std::span(extensions).subspan(1)) {
    const auto wider = extension.as_fitted.summarise();
    const double statistic = wider.statistic - plain.statistic;
    const double within = extension.free.summarise().statistic - plain_free;
    double gain = generous_gain(std::max({statistic, within, 0.0}), log_likelihood);
    if (criterion == Criterion::laplace) {
      gain += static_cast<double>(equations * extension.added) *
                  (std::log(kCoefficientPrecision) / 2 + kSeparationSlack) -
              (wider.log_determinant - plain.log_determinant) / 2;
    }
    // What explains most of a few groups' differences also shrinks their variance, and gains more.
    const bool is_trusted = statistic - within < groups / 2 &&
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
  sweep.run(coefficients, {0, sample.rows});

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
