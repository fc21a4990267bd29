#include "inference/approximate/minimum_degree.hpp"

#include <set>

namespace pgmkit::inference::approximate {

NodeSet minimum_degree_order(std::size_t variables, std::span<const NodeSet> scopes,
                             std::size_t max_joined, Worker worker) {
  std::vector<NodeSet> near(variables);  // a variable counts as its own neighbour
  for (const NodeSet& scope : scopes) {
    for (const Node variable : scope)
      near[variable].insert(near[variable].end(), scope.begin(), scope.end());
  }
  std::set<std::pair<std::size_t, Node>> queue;
  for (Node variable = 0; variable < variables; ++variable) {
    NodeSet& own = near[variable];
    std::ranges::sort(own);
    own.erase(std::unique(own.begin(), own.end()), own.end());
    queue.emplace(own.size(), variable);
  }
  NodeSet order, merged;
  while (!queue.empty() && queue.begin()->first < queue.size()) {
    worker.checkpoint();
    const Node chosen = order.emplace_back(queue.extract(queue.begin()).value().second);
    const NodeSet clique = std::move(near[chosen]);
    for (const Node other : clique) {
      if (other == chosen) continue;
      NodeSet& own = near[other];
      queue.erase({own.size(), other});
      if (clique.size() <= max_joined) {
        merged.clear();
        std::ranges::set_union(own, clique, std::back_inserter(merged));
        own.swap(merged);
      }
      own.erase(std::ranges::lower_bound(own, chosen));
      queue.emplace(own.size(), other);
    }
  }
  for (const auto& entry : queue) order.push_back(entry.second);  // these are all joined
  return order;
}

}  // namespace pgmkit::inference::approximate
