// A decision tree for one categorical variable, as the flat arrays that also cross into Python.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/node.hpp"

namespace pgmkit::local::tree {

// Asks whether a variable is in one state.
struct StateTest {
  Node variable;
  std::uint32_t state;

  bool operator==(const StateTest&) const = default;
};

// Vertex 0 is the root, and children come after their parent. Rows that pass the test of vertex v
// go on to branches[v], and the others to branches[v] + 1. A path may test a variable again, but
// some states lead to every leaf. In Python the first three arrays are uint32, and `counts` is
// float64 with a row for each vertex.
struct DecisionTree {
  std::vector<Node> variables;          // kNoNode at a leaf
  std::vector<std::uint32_t> states;    // 0 at a leaf
  std::vector<std::uint32_t> branches;  // 0 at a leaf
  std::uint32_t child_states = 0;
  std::vector<double> counts;  // of each state of the child, at inner vertices too

  // A single leaf.
  static DecisionTree stump(std::span<const double> child_counts);

  std::size_t size() const { return variables.size(); }
  std::size_t split_count() const { return size() / 2; }
  bool is_leaf(std::size_t vertex) const { return variables[vertex] == kNoNode; }
  std::span<const double> counts_at(std::size_t vertex) const {
    return {counts.data() + vertex * child_states, child_states};
  }

  // Gives a leaf two children, and returns the first. `passing` counts the rows that go there.
  std::uint32_t split(std::uint32_t leaf, StateTest test, std::span<const double> passing);

  // The variables that it tests, sorted.
  NodeSet parents() const;

  // Of the rows counted at a vertex, with their frequencies as the probabilities.
  double log_likelihood_at(std::size_t vertex) const;
  // The sum of that over the leaves.
  double log_likelihood() const;

  // The subtree whose leaves' scores, less `penalty` for each split, add up to most. It is numbered
  // breadth first. `scores` has each vertex's as a leaf, and is left with its best subtree's.
  DecisionTree pruned(std::vector<double>& scores, double penalty, double tolerance = 0) const;

  // Laid out as `counts`, and never zero. Each vertex adds `strength` rows that follow its parent's
  // probabilities to its own; the root adds one row, spread evenly.
  std::vector<double> shrunk_probabilities(double strength) const;
};

}  // namespace pgmkit::local::tree
