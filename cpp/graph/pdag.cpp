#include "graph/pdag.hpp"

#include <cstdint>
#include <functional>
#include <numeric>
#include <queue>
#include <utility>

namespace pgmkit::graph {
namespace {

void insert(NodeSet& set, Node node) {
  if (set.empty() || set.back() < node) return set.push_back(node);
  set.insert(std::ranges::lower_bound(set, node), node);
}

bool erase(NodeSet& set, Node node) {
  const auto place = std::ranges::lower_bound(set, node);
  if (place == set.end() || *place != node) return false;
  set.erase(place);
  return true;
}

}  // namespace

void Pdag::add_edge(Node a, Node b) {
  insert(links_[a].neighbours, b);
  insert(links_[b].neighbours, a);
}

void Pdag::add_arc(Node tail, Node head) {
  insert(links_[tail].children, head);
  insert(links_[head].parents, tail);
}

void Pdag::orient(Node tail, Node head) {
  if (erase(links_[tail].neighbours, head) && erase(links_[head].neighbours, tail)) {
    add_arc(tail, head);
  }
}

void Pdag::apply_meek_rules(const Ambiguities& ambiguities) {
  std::vector<Node> pending;
  std::vector<std::uint8_t> is_pending(node_count());
  const auto revisit = [&](Node node) {
    if (!neighbours(node).empty() && !std::exchange(is_pending[node], true)) {
      pending.push_back(node);
    }
  };
  const auto consider = [&](Node tail, Node head) {
    if (!is_compelled(tail, head, ambiguities)) return false;
    if (ambiguities.avoids_cycles && has_directed_path(head, tail)) return false;
    orient(tail, head);
    revisit(tail);
    revisit(head);
    for (const Node child : children(head)) revisit(child);  // for the fourth rule
    return true;
  };
  // Every rule needs an arc into one end of the edge.
  for (Node node = 0; node < node_count(); ++node) {
    if (!parents(node).empty()) revisit(node);
  }
  NodeSet others;
  for (std::size_t next = 0; next < pending.size(); ++next) {
    const Node node = pending[next];
    is_pending[node] = false;
    others = neighbours(node);
    for (const Node other : others) {
      if (!consider(node, other)) consider(other, node);
    }
  }
}

// The four rules of Meek (1995).
bool Pdag::is_compelled(Node tail, Node head, const Ambiguities& ambiguities) const {
  const auto must_not_collide = [&](Node a, Node b) {
    return !are_adjacent(a, b) &&
           !ambiguities.triples.contains({tail, std::min(a, b), std::max(a, b)});
  };
  // 1: other -> tail, with other and head not adjacent.
  for (const Node other : parents(tail)) {
    if (must_not_collide(other, head)) return true;
  }
  const auto is_beside_tail = [&](Node node) {
    return std::ranges::binary_search(neighbours(tail), node);
  };
  for (const Node middle : parents(head)) {
    // 2: tail -> middle -> head.
    if (std::ranges::binary_search(parents(middle), tail)) return true;
    if (!is_beside_tail(middle)) continue;
    // 3: tail - middle -> head, for two middles that are not adjacent.
    for (const Node other : parents(head)) {
      if (other < middle && is_beside_tail(other) && must_not_collide(other, middle)) return true;
    }
    // 4: tail - other -> middle -> head, with other and head not adjacent.
    for (const Node other : parents(middle)) {
      if (other != head && is_beside_tail(other) && must_not_collide(other, head)) return true;
    }
  }
  return false;
}

bool Pdag::has_directed_path(Node from, Node to) const {
  std::vector<std::uint8_t> is_seen(node_count());
  for (std::vector<Node> stack{from}; !stack.empty() && !is_seen[to];) {
    const Node node = stack.back();
    stack.pop_back();
    for (const Node child : children(node)) {
      if (!std::exchange(is_seen[child], true)) stack.push_back(child);
    }
  }
  return is_seen[to];
}

NodeSet Pdag::extend(NodeSpan nodes, Graph& dag, bool forces) const {
  std::vector<Node> rank(node_count(), kNoNode);  // of the nodes that are not placed yet
  for (Node index = 0; index < nodes.size(); ++index) rank[nodes[index]] = index;
  const auto is_left = [&](Node node) { return rank[node] != kNoNode; };
  const auto is_childless = [&](Node node) {
    return std::ranges::none_of(children(node), is_left);
  };
  const auto can_come_last = [&](Node node) {
    return is_childless(node) && std::ranges::all_of(neighbours(node), [&](Node neighbour) {
             const auto is_fine = [&](Node other) {
               return other >= neighbour || !is_left(other) || are_adjacent(neighbour, other);
             };
             return !is_left(neighbour) || (is_adjacent_to_all(neighbour, parents(node)) &&
                                            std::ranges::all_of(neighbours(node), is_fine));
           });
  };

  std::vector<Node> ranks(nodes.size());
  std::iota(ranks.begin(), ranks.end(), 0);
  std::priority_queue pending(std::greater<Node>{}, std::move(ranks));
  std::vector<std::uint8_t> is_pending(nodes.size(), true);
  const auto place_last = [&](Node node) {
    rank[node] = kNoNode;
    dag[node] = parents(node);
    for (const Node neighbour : neighbours(node)) {
      if (is_left(neighbour)) insert(dag[node], neighbour);
    }
    for (const Node parent : dag[node]) {
      if (is_left(parent) && !std::exchange(is_pending[rank[parent]], true)) {
        pending.push(rank[parent]);
      }
    }
  };
  for (NodeSet left(nodes.begin(), nodes.end());;) {
    while (!pending.empty()) {
      const Node node = nodes[pending.top()];
      is_pending[pending.top()] = false;
      pending.pop();
      if (can_come_last(node)) place_last(node);
    }
    std::erase_if(left, std::not_fn(is_left));
    if (left.empty() || !forces) return left;
    place_last(std::ranges::min(left, {}, [&](Node node) {
      return std::pair(!is_childless(node), std::ranges::count_if(neighbours(node), is_left));
    }));
  }
}

}  // namespace pgmkit::graph
