// Hill climbing from random graphs, by a move that replaces one node's whole parent set.
#include <iterator>

#include "learn/search/hill_climb.hpp"
#include "learn/search/listed_graph.hpp"

namespace pgmkit::learn::search {
namespace {

// Each node takes a random one of the sets that a random order allows.
void randomise(ListedGraph& graph, const score::ParentSets& sets, Random& random) {
  std::vector<std::uint8_t> is_placed(sets.size());
  const auto placed = [&](Node node) { return is_placed[node]; };
  for (const Node node : feasible_order(sets, random_order(sets.size(), random))) {
    std::size_t seen = 0;
    for (std::size_t index = sets[node].first_within(placed); index < sets[node].size();
         index = sets[node].first_within(placed, index + 1)) {
      if (random.below(++seen) == 0) graph.choose(node, index);
    }
    is_placed[node] = true;
  }
}

void climb(ListedGraph& graph, const score::ParentSets& sets, const Search& search) {
  Graph start;
  copy_parents(graph.families(), start);
  graph::Ancestry ancestry(std::move(start));
  for (;; ++search.incumbent.current_run().steps) {
    search.worker.checkpoint();
    double best_gain = 0;
    Node best_child = kNoNode;
    std::size_t best_index = 0;
    for (Node child = 0; child < sets.size(); ++child) {
      const double now = graph.families()[child]->score;
      if (sets[child].score(0) - now <= best_gain) continue;
      const std::size_t index =
          sets[child].first_within([&](Node x) { return ancestry.can_add(x, child); });
      if (sets[child].score(index) - now <= best_gain + search.incumbent.tolerance()) continue;
      best_gain = sets[child].score(index) - now;
      best_child = child;
      best_index = index;
    }
    if (best_child == kNoNode) return;
    NodeSet changed;
    std::ranges::set_symmetric_difference(ancestry.graph()[best_child],
                                          sets[best_child].parents(best_index),
                                          std::back_inserter(changed));
    for (const Node parent : changed) ancestry.toggle(parent, best_child);
    graph.choose(best_child, best_index);
    search.incumbent.trace(graph.families());
  }
}

}  // namespace

void run(const Search& search, const ParentSetClimbOptions& options) {
  score::ParentSets sets;
  with_fallback(search, [&](const Graph&) {
    constexpr double kMaxListingWork = 4e9;  // a few seconds
    const auto limited = with_affordable_parents(search, kMaxListingWork);
    sets = pruned_parent_sets(search, limited ? *limited : search.objective);
  });
  ListedGraph graph(sets);
  Random random(search.seed);
  constexpr std::uint64_t kRestarts = 99;  // many, as a climb only reads the lists
  for_each_run(search, options.restarts, kRestarts, [&](std::uint64_t) {
    randomise(graph, sets, random);
    search.incumbent.begin_run(graph.families());
    climb(graph, sets, search);
  });
}

}  // namespace pgmkit::learn::search
