// Estimates from independent runs of sequential Monte Carlo. The particles of one run share
// ancestors, so the standard errors come from the spread between the runs.
#pragma once

#include "inference/approximate/tally.hpp"
#include "inference/mixed/particles.hpp"

namespace pgmkit::inference::mixed {

class Replicates {
 public:
  explicit Replicates(std::span<const Slot> slots) : slots_(slots), all_(slots) {}

  void add(const Draws& run);
  // Fills the slots. It is unconverged if a few runs hold all the weight.
  Finding write() const;

 private:
  std::span<const Slot> slots_;
  approximate::Tally all_;
  Reals log_weights_;             // of the runs
  std::vector<Reals> estimates_;  // of each run: the values of every slot
  double resampling_variance_ = 0;
};

}  // namespace pgmkit::inference::mixed
