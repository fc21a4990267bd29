// The distribution of one number, as any method leaves it: a weighted mixture of simple terms.
#pragma once

#include <span>
#include <vector>

namespace pgmkit::inference::approximate {

// A uniform variable plus an independent normal one. Either may have no spread, so that this is
// also a normal distribution, a bar of a histogram or a point mass.
struct MixtureTerm {
  double weight, low, high, sd;
};

using NumberDistribution = std::vector<MixtureTerm>;  // the weights need not sum to one

// P(low <= X <= high)
double probability_between(std::span<const MixtureTerm> terms, double low, double high);

// The least x for which P(X <= x) reaches the level, in (0, 1).
double quantile_of(std::span<const MixtureTerm> terms, double level);

}  // namespace pgmkit::inference::approximate
