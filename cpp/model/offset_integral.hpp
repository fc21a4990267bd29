// The probability of a row from a new group: its likelihood, averaged over a normal offset.
#pragma once

#include <algorithm>
#include <cmath>
#include <numbers>

namespace pgmkit::model {

// `likelihood` is concave in the linear predictor, with `log_at`, `derivative` and `curvature`
// (which is positive). The trapezoid rule converges geometrically on so smooth a peak, and unlike
// Gauss-Hermite it does not mind that a wide offset makes the peak lopsided.
template <class Likelihood>
double log_average_over_offset(const Likelihood& likelihood, double predictor, double sd) {
  constexpr int kMaxSteps = 50'000;      // only there to make the sum end
  constexpr double kNegligible = 1e-13;  // of the peak, so near rounding in the sum
  if (!std::isfinite(predictor)) return likelihood.log_at(predictor);
  // These take the offset in units of its sd.
  const auto log_at = [&](double z) { return likelihood.log_at(predictor + sd * z) - z * z / 2; };
  const auto derivative = [&](double z) {
    return sd * likelihood.derivative(predictor + sd * z) - z;
  };
  const auto width = [&](double z) {
    return 1 / std::sqrt(1 + sd * sd * likelihood.curvature(predictor + sd * z));
  };

  double low = -1, high = 1, mode = 0;
  while (derivative(low) < 0) low *= 2;
  while (derivative(high) > 0) high *= 2;
  for (int halving = 0; halving < 200; ++halving) {
    mode = (low + high) / 2;
    if (high - low < std::min(width(mode), 1 / sd)) break;
    (derivative(mode) > 0 ? low : high) = mode;
  }

  const double peak = log_at(mode), step = 0.4 * std::min(width(mode), std::max(1 / sd, 1e-3));
  double sum = 1;
  for (const double stride : {-step, step}) {
    double term = 1;
    for (int steps = 1; term > kNegligible && steps < kMaxSteps; ++steps) {
      sum += term = std::exp(log_at(mode + steps * stride) - peak);
    }
  }
  return peak + std::log(sum * step / std::sqrt(2 * std::numbers::pi));
}

}  // namespace pgmkit::model
