// The distribution function of a Poisson count and its inverse, on the scale of normal scores.
#pragma once

namespace pgmkit::math {

// The log of its mean is normal, with an sd that may be zero.
struct PoissonLogNormal {
  double log_mean, sd;

  // The z at which the normal distribution function equals P(count <= value).
  double normal_score(double value) const;
  // The least count whose normal score reaches this one. Infinite if that overflows.
  double at_normal_score(double score) const;
};

}  // namespace pgmkit::math
