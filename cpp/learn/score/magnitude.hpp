// The size of local scores, for judging which differences between them are only rounding.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

namespace pgmkit::learn::score {

// The largest, but not far above the smallest: a user's -1e30, which rules a family out, must not
// make every real difference look like rounding.
inline double typical_magnitude(std::span<const double> scores) {
  double largest = 1, smallest = HUGE_VAL;
  for (const double score : scores) {
    largest = std::max(largest, std::abs(score));
    if (score != 0) smallest = std::min(smallest, std::abs(score));
  }
  return std::min(largest, 1e5 * std::max(smallest, 1.0));
}

}  // namespace pgmkit::learn::score
