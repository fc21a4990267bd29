#include "math/variates.hpp"

#include <cmath>
#include <limits>
#include <utility>

#include "math/logarithms.hpp"

namespace pgmkit::math {

// Marsaglia's polar method, which gives two at a time.
double Variates::normal() {
  if (spare_normal_) return *std::exchange(spare_normal_, std::nullopt);
  while (true) {
    const double x = 2 * uniform() - 1, y = 2 * uniform() - 1, square = x * x + y * y;
    if (square >= 1 || square == 0) continue;
    const double scale = std::sqrt(-2 * std::log(square) / square);
    spare_normal_ = y * scale;
    return x * scale;
  }
}

double Variates::poisson(double mean) {
  if (!(mean < 0x1p52)) return std::numeric_limits<double>::infinity();
  if (mean < 10) {
    double count = 0, mass = std::exp(-mean);
    for (double rest = uniform() - mass; rest >= 0 && mass > 0x1p-70; rest -= mass) {
      mass *= mean / ++count;
    }
    return count;
  }
  // Transformed rejection with squeeze (Hörmann 1993), in that paper's letters.
  const double b = 0.931 + 2.53 * std::sqrt(mean), a = -0.059 + 0.02483 * b;
  const double inverse_alpha = 1.1239 + 1.1328 / (b - 3.4), squeeze = 0.9277 - 3.6224 / (b - 2);
  while (true) {
    const double u = uniform() - 0.5, v = uniform(), margin = 0.5 - std::abs(u);
    const double count = std::floor((2 * a / margin + b) * u + mean + 0.43);
    if (margin >= 0.07 && v <= squeeze) return count;
    if (count < 0 || (margin < 0.013 && v > margin)) continue;
    if (std::log(v * inverse_alpha / (a / (margin * margin) + b)) <=
        count * std::log(mean) - mean - log_factorial(count)) {
      return count;
    }
  }
}

}  // namespace pgmkit::math
