// Disjoint sets of nodes, with path halving. A node is in no set until it is first named.
#pragma once

#include <vector>

#include "base/node.hpp"

namespace pgmkit {

class UnionFind {
 public:
  explicit UnionFind(std::size_t size) : above_(size, kNoNode) {}

  bool contains(Node node) const { return above_[node] != kNoNode; }

  Node root(Node node) {
    if (!contains(node)) above_[node] = node;
    while (above_[node] != node) node = above_[node] = above_[above_[node]];
    return node;
  }

  // The set of `leader` keeps its root.
  void join(Node node, Node leader) { above_[root(node)] = root(leader); }

  // `nodes` must be whole sets.
  void erase(NodeSpan nodes) {
    for (const Node node : nodes) above_[node] = kNoNode;
  }
  void clear() { above_.assign(above_.size(), kNoNode); }

 private:
  std::vector<Node> above_;
};

}  // namespace pgmkit
