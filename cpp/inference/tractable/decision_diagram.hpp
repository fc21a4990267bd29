// An ordered weighted diagram: a sentential decision diagram on a right-linear vtree.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/node.hpp"
#include "base/run.hpp"

namespace pgmkit::inference::tractable {

// A node stands for all values of the earlier variables that leave the same leaves alive in this
// variable's local model and in all later ones. It has an edge for each state.
struct Level {
  Node variable;
  std::uint32_t states;
  std::size_t nodes_above;              // in all earlier levels
  std::vector<double> probabilities;    // by leaf, then state
  std::vector<std::uint32_t> leaves;    // by node
  std::vector<std::uint32_t> children;  // by node, then state; the last level's all lead to 0

  std::size_t width() const { return leaves.size(); }
  double probability(std::size_t node, std::uint32_t state) const {
    return probabilities[std::size_t{leaves[node]} * states + state];
  }
  std::uint32_t child(std::size_t node, std::uint32_t state) const {
    return children[node * states + state];
  }
};

// A row's probability is the product along its path from the one node of the first level.
struct DecisionDiagram {
  std::vector<std::uint32_t> states;  // by variable
  std::vector<Level> levels;
  std::size_t nodes = 0, edges = 0, widest = 1;

  // Past the last level is one terminal node, which is not counted among the nodes.
  std::size_t width(std::size_t level) const {
    return level < levels.size() ? levels[level].width() : 1;
  }
  std::size_t nodes_above(std::size_t level) const {
    return level < levels.size() ? levels[level].nodes_above : nodes;
  }
};

// A decision tree, or if it has no tests at all a table, whose rows are its leaves.
struct LocalModel {
  std::vector<Node> parents;  // for a table, the first changes slowest
  // For each vertex the positions of a parent and of its state, or two -1s for a leaf. A test is
  // followed by the subtree that passes it, then by the one that fails it. Every leaf can be
  // reached.
  std::span<const std::int32_t> tests;
  std::span<const double> probabilities;  // by leaf, then state
};

// Thrown as soon as a limit is passed.
struct DiagramTooLarge {
  Node variable;  // whose level was being built
  bool is_out_of_memory;
};

// `models` are by variable, and parents come before their children in `order`.
DecisionDiagram compile_diagram(const std::vector<std::uint32_t>& states, NodeSpan order,
                                std::span<const LocalModel> models, std::size_t max_edges,
                                double max_bytes, Worker worker);

}  // namespace pgmkit::inference::tractable
