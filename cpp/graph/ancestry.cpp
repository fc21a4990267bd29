#include "graph/ancestry.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace pgmkit::graph {

std::vector<Node> topological_order(const Graph& graph) {
  std::vector<Node> nodes(graph.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  return topological_order(nodes, [&](Node node) { return NodeSpan(graph[node]); });
}

Ancestry::Ancestry(Graph graph)
    : graph_(std::move(graph)), words_((graph_.size() + 63) / 64), bits_(graph_.size() * words_) {
  for (const Node node : topological_order(graph_)) recompute(node);
}

bool Ancestry::can_reverse(Node parent, Node child) const {
  return std::ranges::none_of(graph_[child],
                              [&](Node other) { return is_ancestor(parent, other); });
}

void Ancestry::toggle(Node parent, Node child) {
  const bool is_new = !contains(graph_[child], parent);
  graph_[child] = toggled(graph_[child], parent);
  if (is_new) {
    for (Node node = 0; node < graph_.size(); ++node) {
      if ((node == child || is_ancestor(child, node)) && !is_ancestor(parent, node)) {
        inherit(node, parent);
      }
    }
    return;
  }
  if (!can_reverse(parent, child)) return;  // another path keeps every ancestor
  for (const Node node : topological_order(graph_)) {
    if (node == child || is_ancestor(child, node)) recompute(node);
  }
}

void Ancestry::inherit(Node node, Node ancestor) {
  std::uint64_t* into = &bits_[node * words_];
  const std::uint64_t* from = &bits_[ancestor * words_];
  for (std::size_t word = 0, words = words_; word < words; ++word) into[word] |= from[word];
  into[ancestor / 64] |= std::uint64_t{1} << ancestor % 64;
}

void Ancestry::recompute(Node node) {
  std::fill_n(&bits_[node * words_], words_, 0);
  for (const Node parent : graph_[node]) inherit(node, parent);
}

}  // namespace pgmkit::graph
