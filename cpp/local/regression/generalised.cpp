// Logistic, softmax and Poisson regressions, from a rough fit on a few rows to an exact one on all.
#include <cmath>
#include <numeric>

#include "local/regression/families.hpp"
#include "local/regression/sweep.hpp"

namespace pgmkit::local::regression {
namespace {

// Each stage reads this many times the rows of the one before.
constexpr std::size_t kGrowth = 8;

struct Start {
  math::Vector point;
  double log_likelihood;  // without factorials
};

// Intercepts alone. Half a row more of each outcome keeps them finite.
Start without_parents(const Sample& sample, const Design::Variable& child) {
  const math::Vector& totals = child.response_totals;
  const double responses = std::accumulate(totals.begin(), totals.end(), 0.0);
  const bool is_logit = sample.link == kernels::Link::logit;
  const double reference = is_logit ? std::abs(child.total_weight - responses) : child.total_weight;
  Start start{math::Vector(sample.coefficient_count()), 0};
  double odds = 0;
  for (std::size_t equation = 0; equation < totals.size(); ++equation) {
    const double ratio = (totals[equation] + 0.5) / (reference + 0.5);
    start.point[equation * sample.terms.size()] = std::log(ratio);
    start.log_likelihood += totals[equation] * std::log(ratio);
    odds += ratio;
  }
  start.log_likelihood -= child.total_weight * (is_logit ? std::log1p(odds) : odds);
  return start;
}

}  // namespace

Mode fit_generalised(const Sample& sample, const Design::Variable& child, Criterion criterion,
                     Effort& effort) {
  Sweep sweep(sample, sample.terms.size(), effort);
  std::size_t stride = 1;
  const auto log_likelihood = [&](const math::Vector& point) {
    sweep.run(point, stride);
    effort.add(400 + std::pow(static_cast<double>(point.size()), 3) / 6);
    Expansion expansion = sweep.expansion();
    if (stride == 1) expansion.value -= child.log_factorials;
    return expansion;
  };
  const Problem problem{log_likelihood, criterion, extents_of(sample)};
  const Start plain = without_parents(sample, child);

  const std::size_t min_rows =
      std::max(2 * kernels::kRegressionRows, 16 * sample.coefficient_count());
  while (sample.rows / (stride * kGrowth) >= min_rows) stride *= kGrowth;
  if (stride > 1) {
    math::Vector point = plain.point;
    for (; stride > 1; stride /= kGrowth) point = approach(problem, point);
    // The rows that were skipped can make that a poor start. A useless parent makes it only a
    // little worse than the plain one, and the cost of failing is one pass.
    const double slack = static_cast<double>(4 * kGrowth * point.size());
    Mode mode = maximise(problem, point, plain.log_likelihood - child.log_factorials - slack);
    if (mode.converged) return mode;
  }
  return maximise(problem, plain.point);
}

}  // namespace pgmkit::local::regression
