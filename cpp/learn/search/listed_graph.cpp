#include "learn/search/listed_graph.hpp"

#include "graph/ancestry.hpp"
#include "learn/score/enumeration.hpp"

namespace pgmkit::learn::search {

ListedGraph::ListedGraph(const score::ParentSets& sets)
    : sets_(sets), choices_(sets.size()), families_(sets.size()) {
  for (Node child = 0; child < sets.size(); ++child) {
    families_[child].child = child;
    pointers_.push_back(&families_[child]);
    choose(child, sets[child].size() - 1);
  }
}

void ListedGraph::choose(Node child, std::size_t index) {
  choices_[child] = index;
  families_[child].parents = sets_[child].parents(index);
  families_[child].score = sets_[child].score(index);
}

score::ParentSets pruned_parent_sets(const Search& search, const score::Objective& objective,
                                     std::optional<score::EnumerationPlan> plan) {
  if (search.listed != nullptr) return score::ranked(*search.listed, true, search.worker);
  if (!plan) plan = score::plan_enumeration(objective, true, search.max_bytes, search.worker);
  const auto report = [&](double share) { search.incumbent.share_done = share / 2; };
  return score::list_parent_sets(objective, *plan, report, search.worker);
}

std::optional<score::Objective> with_affordable_parents(const Search& search, double max_work) {
  const score::Objective& objective = search.objective;
  if (search.listed != nullptr || !objective.scorer().has_weak_bounds()) return std::nullopt;
  const auto work_of = [&](const score::Objective& listed) {
    return score::plan_enumeration(listed, true, search.max_bytes, search.worker).families *
           static_cast<double>(objective.scorer().work_per_listed_family());
  };
  const bool has_limit =
      std::ranges::max(objective.constraints().max_parents) + 1 < objective.node_count();
  if (has_limit || work_of(objective) <= max_work) return std::nullopt;
  const auto limited_to = [&](std::uint32_t limit) {
    score::Constraints constraints = objective.constraints();
    for (Node child = 0; child < objective.node_count(); ++child) {
      const auto required = static_cast<std::uint32_t>(constraints.required[child].size());
      constraints.max_parents[child] = std::min(constraints.max_parents[child], required + limit);
    }
    return score::Objective(objective.scorer(), constraints, objective.prior(), search.worker);
  };
  std::uint32_t limit = 1;
  while (work_of(limited_to(limit + 1)) <= max_work / 4) ++limit;
  return limited_to(limit);
}

std::vector<Node> feasible_order(const score::ParentSets& sets, std::vector<Node> preferred) {
  std::vector<Node> order;
  std::vector<std::uint8_t> is_placed(sets.size());
  const auto try_placing = [&](Node node) {
    // The smallest sets tend to come last.
    for (std::size_t index = sets[node].size(); index-- > 0 && !is_placed[node];) {
      is_placed[node] =
          std::ranges::all_of(sets[node].parents(index), [&](Node x) { return is_placed[x]; });
    }
    if (is_placed[node]) order.push_back(node);
    return is_placed[node];
  };
  while (std::erase_if(preferred, try_placing) > 0) {
  }
  return order;
}

std::optional<Graph> any_graph(const score::ParentSets& sets) {
  Graph graph(sets.size());
  std::vector<std::uint8_t> is_placed(sets.size());
  const std::vector<Node> order = feasible_order(sets, graph::topological_order(graph));
  if (order.size() < sets.size()) return std::nullopt;
  for (const Node node : order) {
    const NodeSpan parents =
        sets[node].parents(sets[node].first_within([&](Node x) { return is_placed[x]; }));
    graph[node].assign(parents.begin(), parents.end());
    is_placed[node] = true;
  }
  return graph;
}

Graph possible_parents(const score::ParentSets& sets) {
  Graph graph(sets.size());
  for (Node child = 0; child < sets.size(); ++child) {
    std::vector<std::uint8_t> occurs(sets.size());
    for (std::size_t index = 0; index < sets[child].size(); ++index) {
      for (const Node parent : sets[child].parents(index)) occurs[parent] = true;
    }
    for (Node parent = 0; parent < sets.size(); ++parent) {
      if (occurs[parent]) graph[child].push_back(parent);
    }
  }
  return graph;
}

}  // namespace pgmkit::learn::search
