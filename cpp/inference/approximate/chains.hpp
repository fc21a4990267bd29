// Gibbs sampling and Metropolis-Hastings, in independent chains that check one another.
//
// Changing one variable at a time cannot cross the zeros of a deterministic table. So each sweep
// starts with an independence proposal: a whole draw from the defensive mixture, accepted by the
// Metropolis-Hastings rule.
#pragma once

#include "inference/approximate/defensive_mixture.hpp"

namespace pgmkit::inference::approximate {

enum class Update { gibbs, metropolis };

// `witness` is an assignment with weight, for a chain that cannot draw a start of its own.
Finding run_chains(const Component& component, const DefensiveMixture& mixture,
                   const Assignment& witness, Update update, std::span<const Slot> slots,
                   std::size_t samples, Random& random, Worker worker);

}  // namespace pgmkit::inference::approximate
