// Estimates and draws for a piece that has no exact method: by likelihood weighting where its
// weights are even enough, and otherwise by sequential Monte Carlo.
#pragma once

#include "inference/mixed/particles.hpp"

namespace pgmkit::inference::mixed {

// With `always_moves`, the particles make Metropolis moves even if their weights are even.
std::unique_ptr<Part> sampled_part(ParticlePlan plan, bool always_moves);

}  // namespace pgmkit::inference::mixed
