// Which nodes must descend from a node of an equivalence class once it has chosen its parents.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "graph/pdag.hpp"

namespace pgmkit::graph {

// From so many undecided edges on, a node is worth methods of its own.
inline constexpr std::size_t kHubEdges = 16;

// Sets of nodes are bits. Every call takes the graph that was last given to `reset`.
class PdagReach {
 public:
  using Bits = std::span<const std::uint64_t>;

  static bool has(Bits bits, Node node) { return bits[node / 64] >> node % 64 & 1; }

  // The graph must be closed under Meek's rules. `order` is that of one of its DAGs.
  void reset(const Pdag& graph, const std::vector<Node>& order);

  // The node, and what its arcs lead to.
  Bits directed(Node node) const { return {&directed_[node * words_], words_}; }

  // The same if its edges point away from it too, bar those from `parents`.
  // Valid until the next call.
  Bits given(const Pdag& graph, Node node, NodeSpan parents);

  // Whether a path other than the arc then leads from the node to its child.
  bool has_detour(const Pdag& graph, Node node, NodeSpan parents, Node child);

 private:
  Bits given_at_hub(const Pdag& graph, Node node, NodeSpan parents);
  Bits beyond(const Pdag& graph, Node node, std::size_t neighbour_index);
  std::size_t component_of(const Pdag& graph, Node node);

  std::size_t words_ = 0;
  std::vector<std::uint64_t> directed_, beyond_, joined_;
  std::vector<std::size_t> first_edge_;  // by node, into beyond_ and is_known_
  std::vector<std::uint8_t> is_known_;
  std::vector<Node> component_;  // of undirected edges, once it is known
  std::vector<std::uint64_t> component_reach_;
  Node hub_ = kNoNode;                    // the last one asked about
  std::vector<std::uint32_t> routes_;     // from it to each node
  std::vector<std::uint64_t> hub_reach_;  // the nodes with any
};

}  // namespace pgmkit::graph
