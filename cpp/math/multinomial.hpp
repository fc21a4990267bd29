// Distributions over a few states: normalising them, and drawing from them.
#pragma once

#include <algorithm>
#include <cmath>
#include <span>

#include "math/variates.hpp"

namespace pgmkit::math {

// Turns finite log weights into probabilities, and returns the log of their total.
inline double exponentiate(std::span<double> weights) {
  double largest = weights[0], total = 0;
  for (const double weight : weights) largest = std::max(largest, weight);
  for (double& weight : weights) total += weight = std::exp(weight - largest);
  const double inverse = 1 / total;
  for (double& weight : weights) weight *= inverse;
  return largest + std::log(total);
}

// Replaces probabilities by the counts of `draws` draws. A fraction left over is one lighter draw.
void draw_multinomial(double draws, std::span<double> shares, Variates& variates);

std::size_t draw_state(std::span<const double> probabilities, Variates& variates);

}  // namespace pgmkit::math
