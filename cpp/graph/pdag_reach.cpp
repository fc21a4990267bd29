#include "graph/pdag_reach.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace pgmkit::graph {
namespace {

void unite(std::uint64_t* into, PdagReach::Bits from) {
  for (std::size_t word = 0; word < from.size(); ++word) into[word] |= from[word];
}

template <class Visit>
void for_each_bit(PdagReach::Bits bits, Visit visit) {
  for (std::size_t word = 0; word < bits.size(); ++word) {
    for (std::uint64_t rest = bits[word]; rest != 0; rest &= rest - 1) {
      visit(word * 64 + std::countr_zero(rest));
    }
  }
}

}  // namespace

void PdagReach::reset(const Pdag& graph, const std::vector<Node>& order) {
  words_ = (graph.node_count() + 63) / 64;
  directed_.assign(graph.node_count() * words_, 0);
  first_edge_.resize(graph.node_count());
  std::size_t edges = 0;
  for (std::size_t place = order.size(); place-- > 0;) {
    const Node node = order[place];
    std::uint64_t* bits = &directed_[node * words_];
    bits[node / 64] = std::uint64_t{1} << node % 64;
    for (const Node child : graph.children(node)) unite(bits, directed(child));
    first_edge_[node] = std::exchange(edges, edges + graph.neighbours(node).size());
  }
  is_known_.assign(edges, false);
  beyond_.resize(edges * words_);
  component_.assign(graph.node_count(), kNoNode);
  component_reach_.clear();
  hub_ = kNoNode;
}

std::size_t PdagReach::component_of(const Pdag& graph, Node node) {
  if (component_[node] != kNoNode) return component_[node];
  const auto number = static_cast<Node>(component_reach_.size() / words_);
  component_reach_.resize(component_reach_.size() + words_);
  component_[node] = number;
  for (std::vector<Node> stack{node}; !stack.empty();) {
    const Node member = stack.back();
    stack.pop_back();
    unite(&component_reach_[number * words_], directed(member));
    for (const Node next : graph.neighbours(member)) {
      if (std::exchange(component_[next], number) == kNoNode) stack.push_back(next);
    }
  }
  return number;
}

// What follows from directing the edge away from the node. Meek's first rule carries the direction
// along every path without a short cut, and such a path never comes back on itself.
PdagReach::Bits PdagReach::beyond(const Pdag& graph, Node node, std::size_t neighbour_index) {
  const std::size_t edge = first_edge_[node] + neighbour_index;
  std::uint64_t* bits = &beyond_[edge * words_];
  if (!std::exchange(is_known_[edge], true)) {
    const Node next = graph.neighbours(node)[neighbour_index];
    std::ranges::copy(directed(next), bits);
    const NodeSet& onward = graph.neighbours(next);
    for (std::size_t index = 0; index < onward.size(); ++index) {
      if (onward[index] != node && !graph.are_adjacent(onward[index], node)) {
        unite(bits, beyond(graph, next, index));
      }
    }
  }
  return {bits, words_};
}

PdagReach::Bits PdagReach::given(const Pdag& graph, Node node, NodeSpan parents) {
  const NodeSet& neighbours = graph.neighbours(node);
  if (neighbours.empty()) return directed(node);
  // A component's one source reaches it all, which spares each leaf of a hub a walk of its own.
  const std::size_t component = component_of(graph, node);
  if (std::ranges::none_of(parents, [&](Node x) { return component_[x] == component; })) {
    return {&component_reach_[component * words_], words_};
  }
  if (neighbours.size() >= kHubEdges) return given_at_hub(graph, node, parents);
  joined_.assign(directed(node).begin(), directed(node).end());
  for (std::size_t index = 0; index < neighbours.size(); ++index) {
    if (!contains(parents, neighbours[index])) unite(joined_.data(), beyond(graph, node, index));
  }
  return joined_;
}

// A hub is asked about many small sets in a row, so it counts the edges that lead to each node
// once, and takes off those of the parents.
PdagReach::Bits PdagReach::given_at_hub(const Pdag& graph, Node node, NodeSpan parents) {
  const NodeSet& neighbours = graph.neighbours(node);
  if (std::exchange(hub_, node) != node) {
    routes_.assign(graph.node_count(), 0);
    hub_reach_.assign(words_, 0);
    for (std::size_t index = 0; index <= neighbours.size(); ++index) {
      const Bits bits = index < neighbours.size() ? beyond(graph, node, index) : directed(node);
      unite(hub_reach_.data(), bits);
      for_each_bit(bits, [&](std::size_t reached) { ++routes_[reached]; });
    }
  }
  const auto for_each_route = [&](auto visit) {
    for (const Node parent : parents) {
      const auto place = std::ranges::lower_bound(neighbours, parent);
      if (place == neighbours.end() || *place != parent) continue;
      for_each_bit(beyond(graph, node, static_cast<std::size_t>(place - neighbours.begin())),
                   visit);
    }
  };
  joined_ = hub_reach_;
  for_each_route([&](std::size_t reached) {
    if (--routes_[reached] == 0) joined_[reached / 64] ^= std::uint64_t{1} << reached % 64;
  });
  for_each_route([&](std::size_t reached) { ++routes_[reached]; });
  return joined_;
}

bool PdagReach::has_detour(const Pdag& graph, Node node, NodeSpan parents, Node child) {
  for (const Node other : graph.parents(child)) {
    if (other != node && has(given(graph, node, parents), other)) return true;
  }
  return false;
}

}  // namespace pgmkit::graph
