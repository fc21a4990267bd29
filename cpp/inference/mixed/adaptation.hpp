// Adaptive importance sampling by the cross-entropy method (Rubinstein & Kroese 2004). Each unknown
// variable of the core is drawn from a mixture of its distribution given its parents and a
// component that is fitted to earlier weighted draws.
#pragma once

#include "inference/mixed/particles.hpp"

namespace pgmkit::inference::mixed {

// A number's component is logistic in the log odds of its level F(y | parents), on which scale the
// node's own distribution is standard logistic.
struct FittedComponent {
  double share = 0;  // of the draws
  double centre = 0, scale = 1;
  Reals chances;  // of a categorical variable's states

  // Turns a uniform level into one from the mixture, and returns the log of its weight.
  double shift(double& level) const;
};

// By term of the core; empty for plain likelihood weighting.
using Adaptation = std::vector<FittedComponent>;

// Draws of the core. By term, each has a number's level or a categorical variable's state.
struct Pilot {
  Reals log_weights;
  std::vector<Reals> drawn;
};

// `latest` was drawn under `earlier`, and `plain` with no adaptation. Some draw must have weight.
Adaptation adapted(const ParticlePlan& plan, const Adaptation& earlier, const Pilot& latest,
                   const Pilot& plain);

}  // namespace pgmkit::inference::mixed
