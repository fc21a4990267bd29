// The best forest (Chow & Liu 1968). A branching, unlike a spanning tree, also copes with
// forbidden arcs and with scores that depend on an arc's direction.
#include <algorithm>

#include "graph/branching.hpp"
#include "learn/search/arc_state.hpp"
#include "learn/search/searches.hpp"

namespace pgmkit::learn::search {

void run(const Search& search, const ChowLiuOptions& options) {
  const Graph& required = search.objective.constraints().required;
  const std::size_t nodes = required.size();
  score::FamilyCache cache(search.objective, score::FamilyCache::Detail::improving,
                           search.incumbent.tolerance(), search.cache_bytes, search.worker);
  const std::vector<const score::Family*> smallest = families_of(required, cache, search.worker);

  std::vector<std::vector<double>> weights;
  double heavier_than_all = 1;
  for (const score::Family* family : smallest) {
    search.worker.checkpoint();
    weights.emplace_back(nodes);
    if (!std::ranges::includes(options.covariates, family->parents)) continue;
    for (const score::Move& move : family->improving)
      weights[family->child][move.parent] = move.gain;
    heavier_than_all += std::max(family->best_gain, 0.0);
  }
  for (Node child = 0; child < nodes; ++child) {
    for (const Node parent : required[child]) {
      if (!contains(options.covariates, parent)) weights[child][parent] = heavier_than_all;
    }
  }
  const std::vector<Node> parents = graph::heaviest_branching(std::move(weights), search.worker);

  // A node with several required parents has only one in the branching, so a cycle is possible.
  graph::Ancestry ancestry(required);
  for (Node child = 0; child < nodes; ++child) {
    const Node parent = parents[child];
    if (parent != kNoNode && !contains(required[child], parent) &&
        ancestry.can_add(parent, child)) {
      ancestry.toggle(parent, child);
    }
  }
  search.incumbent.begin_run(families_of(ancestry.graph(), cache, search.worker));
}

}  // namespace pgmkit::learn::search
