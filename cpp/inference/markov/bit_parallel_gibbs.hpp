// Bit-parallel Gibbs sampling: 64 chains on a network in which no feature forbids anything, though
// biases may.
#pragma once

#include "inference/markov/lanes.hpp"

namespace pgmkit::inference::markov {

// Takes a variable and, by state and then by lane, the probabilities that it was drawn from.
using Observer = std::function<void(Node variable, const double* probabilities)>;

class BitParallelGibbs {
 public:
  BitParallelGibbs(const Wiring& wiring, Random random)
      : lanes(wiring), wiring_(wiring), random_(random) {}

  // Starts the chains far apart, so that they disagree if there are modes that trap them: at
  // random, with all variables in one state, and with one of the heaviest features met.
  void scatter(Worker worker);
  // Draws each variable from its conditional distribution, raised to the power `sharpness`.
  void sweep(const Observer& observe = {}, double sharpness = 1);
  // One run of annealed importance sampling (Neal 2001) for each lane, from independent variables
  // with these log-probabilities by cell. Returns the runs' log weights.
  LaneNumbers anneal(const std::array<const double*, kLanes>& bases, std::size_t steps,
                     Worker worker);
  // With the biases.
  LaneNumbers log_weights();

  Lanes lanes;

 private:
  // Leaves the probabilities in place of the logs.
  void draw(Node variable, double* logs);

  const Wiring& wiring_;
  Random random_;
};

}  // namespace pgmkit::inference::markov
