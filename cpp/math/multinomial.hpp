// Draws from categorical and multinomial distributions.
#pragma once

#include <cstdint>
#include <span>

#include "math/variates.hpp"

namespace pgmkit::math {

// The index below `count` that `uniform` picks. Even with rounding, its probability is not zero.
template <class ProbabilityOf>
std::uint32_t pick(std::size_t count, double uniform, ProbabilityOf probability_of) {
  std::uint32_t chosen = 0;
  for (std::uint32_t index = 0; index < count && uniform >= 0; ++index) {
    const double probability = probability_of(index);
    if (probability > 0) chosen = index;
    uniform -= probability;
  }
  return chosen;
}

inline std::uint32_t pick(std::span<const double> probabilities, double uniform) {
  return pick(probabilities.size(), uniform, [&](auto index) { return probabilities[index]; });
}

// Replaces probabilities by the counts of `draws` draws. A fraction left over is one lighter draw.
void draw_multinomial(double draws, std::span<double> shares, Variates& variates);

}  // namespace pgmkit::math
