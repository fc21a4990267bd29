// Where linear predictors, or differences between them, move by at most r, the curvature shrinks by
// at most exp(-r). So a Newton step that moves them little bounds the gain that is left.
#include "regression/bounds.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "regression/newton.hpp"
#include "regression/sweep.hpp"

namespace pgmkit::regression {
namespace {

// The most that the step moves one equation's predictor against another's or the baseline's.
double reach_of_step(const Sample& sample, const Vector& step) {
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

// The same for any step of unit length, as the curvature measures length.
double reach_of_unit_step(const Sample& sample, const Matrix& covariance) {
  const Vector extents = extents_of(sample);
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

double bound(const Sample& sample, const Vector& point, Expansion here, Criterion criterion) {
  const bool has_priors = criterion == Criterion::laplace;
  if (has_priors) add_priors(here, point, point.size());
  const Cholesky curvature = Cholesky::raising(here.curvature);
  const Vector step = curvature.solve(here.gradient);
  const double decrement = dot(step, here.gradient);
  // The means after a linearised step are a point of the dual problem, if they stay positive, and
  // that bounds the likelihood. The determinant needs a bound on the distance to the mode as well.
  const double reach = has_priors
                           ? std::sqrt(decrement) * reach_of_unit_step(sample, curvature.inverse())
                           : reach_of_step(sample, step);
  if (!(reach < 1)) return std::numeric_limits<double>::infinity();
  // The factor is at least (r + (1 - r) ln(1 - r)) / r^2.
  const double peak = here.value + decrement * (1 + reach * (1 + 2 * reach) / 3) / 2;
  if (!has_priors) return peak;
  return laplace_score(peak, curvature, point, point.size()) -
         static_cast<double>(point.size()) * std::log1p(-reach) / 2;
}

}  // namespace

Vector bound_additions(const Design& design, Node child, Sample sample, const Vector& coefficients,
                       NodeSpan candidates, Criterion criterion, Effort& effort) {
  const std::size_t fitted = sample.terms.size();
  Sample widest = sample;
  for (const Node node : candidates) {
    widest.terms.insert(widest.terms.end(), design[node].terms.begin(), design[node].terms.end());
  }
  Sweep sweep(widest, fitted, effort);
  sweep.run(coefficients, {0, sample.rows});

  Vector bounds;
  std::size_t first = 0;
  for (const Node node : candidates) {
    const std::vector<Term>& added = design[node].terms;
    sample.terms.resize(fitted);
    sample.terms.insert(sample.terms.end(), added.begin(), added.end());
    Vector point(sample.coefficient_count());
    for (std::size_t equation = 0; equation < sample.responses.size(); ++equation) {
      std::copy_n(&coefficients[equation * fitted], fitted, &point[equation * sample.terms.size()]);
    }
    Expansion here = sweep.expansion(first, added.size());
    here.value -= design[child].log_factorials;
    bounds.push_back(bound(sample, point, std::move(here), criterion));
    effort.add(600 + std::pow(static_cast<double>(point.size()), 3) / 6);
    first += added.size();
  }
  return bounds;
}

}  // namespace pgmkit::regression
