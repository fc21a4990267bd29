// The partition function and weighted draws, by annealed importance sampling along two routes.
//
// A route from the uniform distribution can miss a narrow mode altogether, and still give even
// weights. So a second starts from products of marginals fitted to the modes that Gibbs chains
// fall into. Each of those answers for the assignments that it fits best, so none counts twice.
#pragma once

#include "inference/markov/bit_parallel_gibbs.hpp"

namespace pgmkit::inference::markov {

struct Annealed {
  std::vector<double> log_weights;  // by sampler and lane
  approximate::Finding finding;
};

// The samplers have been scattered and run for a while, and end as the weighted draws. Runs
// lengthen until their weights are even, or the next would pass `work`, in the units of
// `sweep_cost`.
Annealed anneal(const Wiring& wiring, std::span<BitParallelGibbs> samplers, double work,
                Random& random, Worker worker);

}  // namespace pgmkit::inference::markov
