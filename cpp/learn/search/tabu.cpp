// Hill climbing and tabu search (Glover 1989), restarted from perturbations of the best graph.
#include <algorithm>
#include <optional>
#include <unordered_map>

#include "learn/search/hill_climb.hpp"
#include "learn/search/searches.hpp"

namespace pgmkit::learn::search {
namespace {

std::uint64_t pair_of(const ArcMove& move) {
  return std::uint64_t{std::min(move.parent, move.child)} << 32 | std::max(move.parent, move.child);
}

// Takes the best move even if it loses. A pair of nodes that one of the last `memory` moves touched
// is left alone, unless changing it gives the run's best graph.
void walk(ArcState& state, const Search& search, const TabuOptions& options) {
  std::unordered_map<std::uint64_t, std::uint64_t> last_touched;
  double below_best = 0;
  for (std::uint64_t step = 0, idle_steps = 0;; ++step) {
    const auto sets_record = [&](const ArcMove& move) {
      return move.gain > below_best + state.tolerance();
    };
    const auto move = state.best_move(score::kNoScore, [&](const ArcMove& candidate) {
      const auto touched = last_touched.find(pair_of(candidate));
      return touched == last_touched.end() || step - touched->second > options.memory ||
             sets_record(candidate);
    });
    if (!move) return;
    idle_steps = sets_record(*move) ? 0 : idle_steps + 1;
    if (idle_steps > options.patience) return;
    if (!take_step(*move, state, search.incumbent, options.max_steps, search.worker)) return;
    below_best = idle_steps == 0 ? 0 : below_best - move->gain;
    last_touched[pair_of(*move)] = step;
  }
}

// Removes or reverses arcs at random. A random addition would just be undone.
void perturb(ArcState& state, std::uint64_t moves, Random& random, Worker worker) {
  for (std::uint64_t done = 0, failures = 0; done < moves && failures < 20 * state.node_count();) {
    const auto move = state.propose(random);
    if (!move || move->kind == ArcMove::Kind::add) {
      ++failures;
      continue;
    }
    worker.checkpoint();
    state.apply(*move, worker);
    ++done;
    failures = 0;
  }
}

}  // namespace

void run(const Search& search, const TabuOptions& options) {
  Incumbent& incumbent = search.incumbent;
  std::optional<score::FamilyCache> cache;
  const auto use_cache = [&](score::FamilyCache::Detail detail) {
    cache.emplace(search.objective, detail, incumbent.tolerance(), search.cache_bytes,
                  search.worker);
  };
  // The first climb meets the most families, and needs only the moves that gain.
  use_cache(score::FamilyCache::Detail::improving);
  Random random(search.seed);
  for_each_run(search, options.restarts, 0, [&](std::uint64_t index) {
    const bool goes_downhill = options.patience > 0;
    if (index == 1 && !goes_downhill) use_cache(score::FamilyCache::Detail::everything);
    ArcState state(*cache, incumbent.best_graph(), search.worker);
    if (index > 0) perturb(state, options.perturbations, random, search.worker);
    incumbent.begin_run(state.families());
    hill_climb(state, incumbent, search.worker, options.max_steps);
    if (!goes_downhill) return;
    if (index == 0) {
      use_cache(score::FamilyCache::Detail::everything);
      state = ArcState(*cache, state.graph(), search.worker);
    }
    walk(state, search, options);
  });
}

}  // namespace pgmkit::learn::search
