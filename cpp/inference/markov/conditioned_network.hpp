// A network given evidence, with each region answered exactly if it is small or sparse enough.
#pragma once

#include "inference/markov/lanes.hpp"

namespace pgmkit::inference::markov {

struct Policy {
  double max_listed;      // assignments
  double max_eliminated;  // cells of a junction tree; zero not to try
  double max_bytes;
  std::size_t samples;  // zero to throw TooDense instead of sampling
  double work;          // for annealing one region
};

class ConditionedNetwork final : public approximate::Model {
 public:
  // The wiring must outlive this.
  ConditionedNetwork(const Wiring& wiring, Policy policy) : wiring_(wiring), policy_(policy) {}

  const States& states() const override { return wiring_.network.states; }
  approximate::Split split(const approximate::Question& question,
                           const approximate::Interest& interest, Worker worker) const override;

 private:
  std::unique_ptr<approximate::Part> part_for(Region region, Worker worker) const;

  const Wiring& wiring_;
  const Policy policy_;
};

}  // namespace pgmkit::inference::markov
