#include "local/regression/offsets.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace pgmkit::local::regression {

void OffsetLikelihood::prepare(std::span<const double> coefficients, const GroupBatch& batch) {
  coefficients_ = coefficients;
  starts_ = batch.starts;
  std::copy_n(batch.offsets, batch.size(), origins_.begin());
  odds_.resize(std::max(odds_.size(), starts_.back() - starts_.front()));
  observed_.resize(odds_.size());
  sweep_.write_odds(coefficients, batch, odds_.data(), observed_.data());
}

kernels::OffsetDerivatives OffsetLikelihood::derivatives(std::size_t group, double offset) {
  constexpr double kMaxShift = 100;  // well within the range to which the odds were cut
  const std::size_t first = starts_[group], rows = starts_[group + 1] - first;
  double* const odds = odds_.data() + (first - starts_.front());
  double* const observed = observed_.data() + (first - starts_.front());
  if (std::abs(offset - origins_[group]) > kMaxShift) {
    origins_[group] = offset;
    sweep_.write_odds(coefficients_, {starts_.subspan(group, 2), &offset}, odds, observed);
  }
  effort_.add(20 + 0.3 * static_cast<double>(rows));
  const double factor = offset == origins_[group] ? 1 : std::exp(offset - origins_[group]);
  return sample_.kernels->differentiate_offset(sample_.link, sample_.weights + first, observed,
                                               odds, rows, factor);
}

// Newton's method within a bracket. The slope falls, so its sign tells on which side the mode is.
bool OffsetLikelihood::find_mode(std::size_t group, double precision, double& offset) {
  constexpr int kMaxModeSteps = 200;  // more than bisection alone would take
  constexpr double kLastStep = 1e-6;  // what is left after a step is at most half its square
  double low = -std::numeric_limits<double>::infinity(), high = -low, longest = 2;
  for (int steps = 0; steps < kMaxModeSteps; ++steps) {
    const kernels::OffsetDerivatives here = derivatives(group, offset);
    const double derivative = here.gradient - precision * offset;
    double step = derivative / (here.information + precision);
    (derivative > 0 ? low : high) = offset;
    if (std::abs(step) > longest) {
      step = std::copysign(longest, step);
      longest *= 2;
    }
    offset += step;
    if (std::abs(step) < kLastStep || high - low < 1e-12) return true;
    if (!(low < offset && offset < high)) offset = (low + high) / 2;
  }
  return false;
}

FollowedOffsets::FollowedOffsets(const Sweep& sweep, const GroupBatch& batch,
                                 double fitted_precision, double precision)
    : sweep_(sweep), size_(padded(batch.size())) {
  for (std::size_t group = 0; group < batch.size(); ++group) {
    factors_[group] = -1 / (sweep.information(group) + precision);
    derivatives_[group] = (fitted_precision - precision) * batch.offsets[group];
  }
}

void FollowedOffsets::add_to(Expansion& changes, std::size_t first_candidate,
                             std::size_t candidates) const {
  const std::vector<const double*> pulls = sweep_.pulls(0, first_candidate, candidates);
  const auto add_products = sweep_.loops().add_products;
  add_products(factors_.data(), derivatives_.data(), pulls.data(), pulls.size(), size_,
               changes.gradient.data());
  for (std::size_t row = 0; row < pulls.size(); ++row) {
    add_products(factors_.data(), pulls[row], pulls.data(), row + 1, size_,
                 &changes.hessian(row, 0));
  }
}

Expansion with_changes(Expansion expansion, const Expansion& changes) {
  expansion.value += changes.value;
  for (std::size_t row = 0; row < expansion.gradient.size(); ++row) {
    expansion.gradient[row] += changes.gradient[row];
    for (std::size_t column = 0; column <= row; ++column) {
      expansion.hessian.set_both(row, column,
                                 expansion.hessian(row, column) + changes.hessian(row, column));
    }
  }
  return expansion;
}

}  // namespace pgmkit::local::regression
