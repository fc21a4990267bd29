// Greedy ascent by single arcs, which starts or finishes every search.
#pragma once

#include <cstdint>
#include <limits>

#include "search/arc_state.hpp"
#include "search/logbook.hpp"

namespace pgmkit {

// Takes the best move until none improves, or until the current run has taken max_steps.
void hill_climb(ArcState& state, Logbook& logbook, Worker worker,
                std::uint64_t max_steps = std::numeric_limits<std::uint64_t>::max());

// Applies the move as a step of the current run. Returns false instead if no steps are left.
bool take_step(const ArcMove& move, ArcState& state, Logbook& logbook, std::uint64_t max_steps,
               Worker worker);

}  // namespace pgmkit
