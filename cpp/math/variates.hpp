// Draws from the normal and Poisson distributions.
#pragma once

#include <optional>

#include "base/random.hpp"

namespace pgmkit::math {

class Variates {
 public:
  explicit Variates(Random random) : random_(random) {}

  double uniform() { return random_.uniform(); }
  double normal();
  // Infinite if the mean is too large for a double to count up to.
  double poisson(double mean);

 private:
  Random random_;
  std::optional<double> spare_normal_;
};

}  // namespace pgmkit::math
