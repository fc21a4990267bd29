// ln(count!). Unlike std::lgamma it writes no global sign, so threads may call it.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>

namespace pgmkit {

inline double log_factorial(double count) {
  static const auto small = [] {
    std::array<double, 256> logs{};
    for (std::size_t n = 2; n < logs.size(); ++n) {
      logs[n] = logs[n - 1] + std::log(static_cast<double>(n));
    }
    return logs;
  }();
  if (count < static_cast<double>(small.size())) return small[static_cast<std::size_t>(count)];
  // Stirling's series, whose next term is below the rounding error.
  return count * (std::log(count) - 1) + 0.5 * std::log(2 * std::numbers::pi * count) +
         (1.0 / 12 - 1 / (360 * count * count)) / count;
}

}  // namespace pgmkit
