// The posterior over the DAGs on a few nodes, summed exactly.
#pragma once

#include <vector>

#include "learn/averaging/draws.hpp"
#include "learn/averaging/family_weights.hpp"
#include "learn/score/objective.hpp"

namespace pgmkit::learn::averaging {

// By child, in ascending order of mask.
using MaskedSets = std::vector<std::vector<MaskedSet>>;

std::vector<FamilyWeights> weigh(const MaskedSets& sets, Worker worker);

struct ExactPosterior {
  double log_total;          // kNoScore if the sets admit no DAG
  std::vector<double> arcs;  // [parent * nodes + child]
  MaskedSets likely_sets;    // to draw graphs from
};

// The order-modular prior counts a DAG once for each order that it fits. Throws TooLarge.
ExactPosterior sum_exactly(const score::Objective& objective, bool order_modular,
                           double min_probability, double max_bytes, const Report& report,
                           Worker worker);
Draws draw_exactly(const MaskedSets& sets, bool order_modular, std::size_t count,
                   std::uint64_t seed, Worker worker);

// About what sum_exactly costs if no subset is negligible.
double exact_work(const score::Objective& objective, bool order_modular, Worker worker);

}  // namespace pgmkit::learn::averaging
