// A partly directed graph: a fixed skeleton whose edges gain directions one by one.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <set>
#include <vector>

#include "graph/ancestry.hpp"

namespace pgmkit::graph {

// For a graph that came from fallible tests, which no DAG may fit.
struct Ambiguities {
  // Unshielded triples that may be colliders: the middle node, and then the ends in order.
  std::set<std::array<Node, 3>> triples;
  bool avoids_cycles = false;  // which the rules could otherwise close
};

class Pdag {
 public:
  explicit Pdag(std::size_t node_count) : links_(node_count) {}

  std::size_t node_count() const { return links_.size(); }
  const NodeSet& parents(Node node) const { return links_[node].parents; }
  const NodeSet& children(Node node) const { return links_[node].children; }
  // Those that an undirected edge joins to the node.
  const NodeSet& neighbours(Node node) const { return links_[node].neighbours; }
  bool are_adjacent(Node a, Node b) const {
    return std::ranges::binary_search(parents(a), b) || std::ranges::binary_search(parents(b), a) ||
           std::ranges::binary_search(neighbours(a), b);
  }
  // Whether each of the others, bar the node itself, is adjacent to it.
  bool is_adjacent_to_all(Node node, NodeSpan others) const {
    return std::ranges::all_of(others, [&](Node x) { return x == node || are_adjacent(node, x); });
  }

  // The two nodes must not be adjacent yet.
  void add_edge(Node a, Node b);
  void add_arc(Node tail, Node head);
  // Does nothing unless an undirected edge joins the two.
  void orient(Node tail, Node head);

  // Becomes the class of the DAGs that have this one's independences and its pinned arcs.
  template <class IsPinned>
  void assign_class(const Graph& dag, IsPinned is_pinned);

  // Directs each edge whose other direction would force a cycle or a new v-structure.
  void apply_meek_rules(const Ambiguities& ambiguities = {});

  // Sets the parents of `nodes` in `dag` so as to direct their edges without a new v-structure or a
  // cycle among them (Dor & Tarsi 1992). Free arcs run towards the nodes listed first.
  // No undirected edge may leave `nodes`. Returns those that are left if it cannot be done,
  // unless it `forces` its way on with new v-structures.
  NodeSet extend(NodeSpan nodes, Graph& dag, bool forces = false) const;

 private:
  struct Links {
    NodeSet parents, children, neighbours;
  };

  bool is_compelled(Node tail, Node head, const Ambiguities& ambiguities) const;
  bool has_directed_path(Node from, Node to) const;

  std::vector<Links> links_;
};

template <class IsPinned>
void Pdag::assign_class(const Graph& dag, IsPinned is_pinned) {
  for (Links& links : links_) {
    links.parents.clear();
    links.children.clear();
    links.neighbours.clear();
  }
  for (Node child = 0; child < dag.size(); ++child) {
    for (const Node parent : dag[child]) {
      const bool is_in_v_structure = std::ranges::any_of(dag[child], [&](Node other) {
        return other != parent && !std::ranges::binary_search(dag[parent], other) &&
               !std::ranges::binary_search(dag[other], parent);
      });
      is_in_v_structure || is_pinned(parent, child) ? add_arc(parent, child)
                                                    : add_edge(parent, child);
    }
  }
  apply_meek_rules();
}

}  // namespace pgmkit::graph
