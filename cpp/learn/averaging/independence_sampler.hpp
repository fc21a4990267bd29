// An independence Metropolis-Hastings sampler. On few nodes the order-modular posterior can be
// sampled exactly, which gives proposals that reach every mode in one step (after Eaton & Murphy
// 2007).
#pragma once

#include <memory>
#include <optional>

#include "learn/averaging/exact_posterior.hpp"
#include "learn/averaging/order_sums.hpp"

namespace pgmkit::learn::averaging {

class IndependenceSampler {
 public:
  // Null if that would take more work or memory.
  static std::unique_ptr<IndependenceSampler> make(const score::Objective& objective,
                                                   double max_work, double max_bytes,
                                                   Worker worker);
  IndependenceSampler(MaskedSets sets, double max_bytes, Worker worker);

  // A few Metropolis-Hastings steps of the posterior over DAGs: the last graph accepted, if any.
  std::optional<Graph> propose(const Graph& from, Random& random) const;

 private:
  MaskedSets sets_;
  std::vector<FamilyWeights> families_;
  OrderSums orders_;
  std::size_t steps_ = 1;
};

}  // namespace pgmkit::learn::averaging
