#include "search/hill_climb.hpp"

namespace pgmkit {

bool take_step(const ArcMove& move, ArcState& state, Logbook& logbook, std::uint64_t max_steps,
               Worker worker) {
  if (logbook.current_run().steps >= max_steps) {
    logbook.reached_max_steps = true;
    return false;
  }
  worker.checkpoint();
  state.apply(move, worker);
  ++logbook.current_run().steps;
  logbook.trace(state.families());
  return true;
}

void hill_climb(ArcState& state, Logbook& logbook, Worker worker, std::uint64_t max_steps) {
  while (const auto move =
             state.best_move(state.tolerance(), [](const ArcMove&) { return true; })) {
    if (!take_step(state.oriented(*move, worker), state, logbook, max_steps, worker)) return;
  }
}

}  // namespace pgmkit
