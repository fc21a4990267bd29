// The ways of answering for one region of a network.
#pragma once

#include "inference/markov/lanes.hpp"
#include "inference/markov/tables.hpp"

namespace pgmkit::inference::markov {

using PartPointer = std::unique_ptr<approximate::Part>;

// Exact, from a table of every assignment.
PartPointer listed_part(Region region);

// Exact, by variable elimination on the region's tables. It may throw TooDense.
PartPointer eliminated_part(Region region, Tables tables, double max_bytes);

// By Gibbs chains, which are weighted by annealing if they disagree. No feature may forbid
// anything. `samples` sets the length of the chains, and `work` bounds the annealing.
PartPointer sampled_part(Region region, const kernels::GibbsKernels& kernels, std::size_t samples,
                         double work);

}  // namespace pgmkit::inference::markov
