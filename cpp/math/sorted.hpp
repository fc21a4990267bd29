// Searching a short sorted list.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>

namespace pgmkit::math {

// As std::lower_bound, but without a branch on the data, which rows would mispredict.
inline std::size_t count_below(std::span<const double> sorted, double value) {
  if (sorted.empty()) return 0;
  std::size_t first = 0;
  for (std::size_t remaining = sorted.size(); remaining > 1;) {
    const std::size_t half = remaining / 2;
    first += half * (sorted[first + half - 1] < value);
    remaining -= half;
  }
  return first + (sorted[first] < value);
}

// The same for many values. Each step is taken for all of them, so that none waits for the last.
inline void count_below(std::span<const double> sorted, std::span<const double> values,
                        std::uint32_t* counts) {
  std::fill_n(counts, values.size(), 0);
  for (std::size_t remaining = sorted.size(); remaining > 0;) {
    const auto step = static_cast<std::uint32_t>((remaining + 1) / 2);
    const std::size_t half = remaining / 2;
    for (std::size_t at = 0; at < values.size(); ++at)
      counts[at] += step * (sorted[counts[at] + half] < values[at]);
    remaining = half;
  }
}

}  // namespace pgmkit::math
