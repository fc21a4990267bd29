#include "math/multinomial.hpp"

#include <cmath>

namespace pgmkit::math {
namespace {

// Marsaglia & Tsang (2000), for a shape of at least one.
double draw_gamma(double shape, Variates& variates) {
  const double mode = shape - 1.0 / 3, spread = 1 / std::sqrt(9 * mode);
  while (true) {
    const double normal = variates.normal(), root = 1 + spread * normal, cube = root * root * root;
    if (root <= 0) continue;
    const double bound = normal * normal / 2 + mode * (1 - cube + std::log(cube));
    if (std::log(1 - variates.uniform()) <= bound) return mode * cube;
  }
}

// The median of the uniforms has a beta distribution, and settles half of them at a time.
double draw_binomial(double draws, double chance, Variates& variates) {
  double count = 0;
  while (draws > 24) {
    const double rank = std::floor(draws / 2) + 1, below = draw_gamma(rank, variates);
    const double median = below / (below + draw_gamma(draws + 1 - rank, variates));
    if (median < chance) {
      count += rank;
      draws -= rank;
      chance = (chance - median) / (1 - median);
    } else {
      draws = rank - 1;
      chance /= median;
    }
  }
  for (; draws > 0; --draws) count += variates.uniform() < chance;
  return count;
}

}  // namespace

void draw_multinomial(double draws, std::span<double> shares, Variates& variates) {
  double whole = std::ceil(draws) - 1, rest = 1;
  const double last = draws - whole;
  const std::size_t chosen = draws > 0 ? pick(shares, variates.uniform()) : shares.size();
  for (double& share : shares) {
    const double chance = share < rest && &share != &shares.back() ? share / rest : 1;
    rest -= share;
    share = whole <= 0 ? 0 : chance == 1 ? whole : draw_binomial(whole, chance, variates);
    whole -= share;
  }
  if (chosen < shares.size()) shares[chosen] += last;
}

}  // namespace pgmkit::math
