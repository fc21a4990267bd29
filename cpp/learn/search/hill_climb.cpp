#include "learn/search/hill_climb.hpp"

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

Work climb_from_best(const Search& search, std::uint64_t max_steps) {
  Logbook& logbook = search.logbook;
  FamilyCache cache(search.objective, FamilyCache::Detail::improving, logbook.tolerance(),
                    search.cache_bytes, search.worker);
  ArcState state(cache, logbook.best_graph(), search.worker);
  if (logbook.runs().empty()) logbook.begin_run(state.families());
  hill_climb(state, logbook, search.worker, max_steps);
  return cache.work();
}

void with_fallback(const Search& search, const std::function<void(const Graph&)>& job) {
  Logbook aside = search.logbook;
  try {
    climb_from_best(search.with(aside), kNoStepLimit);
    job(aside.best_graph());
  } catch (...) {
    std::vector<Family> families(aside.best_graph().size());
    std::vector<const Family*> graph;
    for (Node child = 0; child < families.size(); ++child) {
      families[child].child = child;
      families[child].parents = aside.best_graph()[child];
      families[child].score = aside.best_scores()[child];
      graph.push_back(&families[child]);
    }
    search.logbook.begin_run(graph);
    throw;
  }
}

}  // namespace pgmkit
