// The standard normal distribution, with full relative precision in both tails.
#pragma once

#include <cmath>
#include <numbers>

namespace pgmkit::math {

inline constexpr double kLogRootTwoPi = 0.91893853320467274178;

inline double normal_log_density(double z) { return -z * z / 2 - kLogRootTwoPi; }
inline double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }
// Infinite at levels of 0 and 1.
double normal_quantile(double level);

// ln P(low < Z < high). The ends may be infinite.
double normal_log_mass(double low, double high);
// The quantile of Z given that it lies between `low` and `high`.
double truncated_normal_quantile(double low, double high, double level);

}  // namespace pgmkit::math
