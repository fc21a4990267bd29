// Running weighted sums, from which come probabilities, moments and their standard errors.
#pragma once

#include "inference/approximate/weighting.hpp"

namespace pgmkit::inference::approximate {

class Tally {
 public:
  // If it `keeps_draws`, they become the distributions of the slots that want those.
  explicit Tally(std::span<const Slot> slots, bool keeps_draws = true);

  void add(const Draws& draws);
  const Weights& weights() const { return weights_; }
  // Fills the slots. Some draw must have had weight.
  void write() const;

 private:
  // For states these have an entry for each cell. For each number, `first` has its sum and then
  // its products with every number, and `second` its powers from one to four.
  struct Sums {
    std::vector<double> first, second;     // under the weights, and under their squares
    std::vector<double> centres;           // subtracted from the numbers, against cancellation
    std::vector<NumberDistribution> kept;  // by member, with logs for weights
  };

  void add_numbers(const Slot& slot, const Draws& draws, Sums& sums) const;
  void write_states(const Slot& slot, const Sums& sums) const;
  void write_numbers(const Slot& slot, const Sums& sums) const;

  std::span<const Slot> slots_;
  std::vector<Sums> sums_;
  Weights weights_;
  std::vector<double> latest_;  // the weights of the draws being added
};

}  // namespace pgmkit::inference::approximate
