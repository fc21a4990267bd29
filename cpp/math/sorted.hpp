// Searching a short sorted list.
#pragma once

#include <cstddef>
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

}  // namespace pgmkit::math
