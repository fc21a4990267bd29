// Sums of numbers that are kept as logarithms, and the log-gamma function.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

namespace pgmkit::math {

inline constexpr double kLogOfZero = -std::numeric_limits<double>::infinity();

// Many terms of a sum are zeros or the largest, and need no exponential.
inline double quick_exp(double log) { return log == 0 ? 1 : log == kLogOfZero ? 0 : std::exp(log); }

// log1p takes three times as long as log, and is needed only for the digits of a small number.
inline double log_one_plus(double x) { return x > 0.01 ? std::log(1 + x) : std::log1p(x); }

// ln(e^a + e^b)
inline double log_add(double a, double b) {
  return std::max(a, b) + log_one_plus(std::exp(-std::abs(a - b)));
}

// softness * ln(sum(exp(log / softness))) over every `stride`th log; at zero, the largest.
inline double log_sum_exp(std::span<const double> logs, double softness = 1,
                          std::size_t stride = 1) {
  double largest = logs.empty() ? kLogOfZero : logs[0], total = 0;
  for (std::size_t at = stride; at < logs.size(); at += stride)
    largest = std::max(largest, logs[at]);
  if (softness == 0 || logs.size() <= stride || std::isinf(largest)) return largest;
  for (std::size_t at = 0; at < logs.size(); at += stride) {
    total += quick_exp((logs[at] - largest) / softness);
  }
  return largest + softness * std::log(total);
}

// Turns logs into probabilities, and returns the log of their former total. If that is kLogOfZero,
// they are left as they were.
inline double softmax(std::span<double> logs) {
  const double largest = std::ranges::max(logs);
  if (largest == kLogOfZero) return largest;
  double total = 0;
  for (double& log : logs) total += log = quick_exp(log - largest);
  for (double& probability : logs) probability /= total;
  return largest + std::log(total);
}

// std::lgamma writes a global sign, so threads may not call it.
inline double log_gamma(double x) {
  int sign;
  return ::lgamma_r(x, &sign);
}

inline double log_factorial(double count) {
  static const auto small = [] {
    std::array<double, 256> logs{};
    for (std::size_t n = 2; n < logs.size(); ++n) logs[n] = log_gamma(static_cast<double>(n + 1));
    return logs;
  }();
  const bool is_small = count < static_cast<double>(small.size());
  return is_small ? small[static_cast<std::size_t>(count)] : log_gamma(count + 1);
}

}  // namespace pgmkit::math
