// A DAG with its transitive closure, so that a check for cycles takes one look-up.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/node.hpp"

namespace pgmkit::graph {

class Ancestry {
 public:
  explicit Ancestry(Graph graph);

  const Graph& graph() const { return graph_; }

  bool is_ancestor(Node ancestor, Node node) const {
    return bits_[node * words_ + ancestor / 64] >> ancestor % 64 & 1;
  }
  bool can_add(Node parent, Node child) const { return !is_ancestor(child, parent); }
  bool can_reverse(Node parent, Node child) const;

  // Adds the arc, which must close no cycle, or removes it if it is there.
  void toggle(Node parent, Node child);

 private:
  void inherit(Node node, Node ancestor);
  void recompute(Node node);

  Graph graph_;
  std::size_t words_;
  std::vector<std::uint64_t> bits_;
};

// Parents come before their children. Otherwise nodes keep to `preferred` as far as they can.
// The result is short of some nodes if the graph has a cycle.
template <class ParentsOf>
std::vector<Node> topological_order(const std::vector<Node>& preferred, ParentsOf parents_of) {
  enum Mark : std::uint8_t { unseen, open, placed };
  std::vector<Mark> marks(preferred.size(), unseen);
  std::vector<Node> order, stack;
  order.reserve(preferred.size());
  for (const Node root : preferred) {
    for (stack.push_back(root); !stack.empty();) {
      const Node node = stack.back();
      if (marks[node] == unseen) {
        marks[node] = open;
        for (const Node parent : parents_of(node)) {
          if (marks[parent] == open) return order;
          if (marks[parent] == unseen) stack.push_back(parent);
        }
        continue;
      }
      stack.pop_back();
      if (marks[node] == open) order.push_back(node);
      marks[node] = placed;
    }
  }
  return order;
}

std::vector<Node> topological_order(const Graph& graph);

}  // namespace pgmkit::graph
