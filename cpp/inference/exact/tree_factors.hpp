// A decision tree under one row's evidence, as small tables (Boutilier et al. 1996).
#pragma once

#include <cstdint>
#include <vector>

#include "model/factor_graph.hpp"

namespace pgmkit::inference::exact {

// `fixed` is by variable: its state, or kUnobserved. Both arguments must outlive this.
class RestrictedTree {
 public:
  RestrictedTree(const model::Factor& factor, const std::vector<std::uint32_t>& fixed);

  // Marks the unobserved variables that are tested where the evidence can lead.
  void mark_tested(std::vector<std::uint8_t>& marks) const;

  // Adds factors whose product is the tree's to a graph in which variables are `renumbered`.
  // A subtree with more than `max_cells` gets a gate for each branch: a new variable, which is 1
  // just if the branch is reached. Gates follow from the rest, so they change no sum or maximum.
  // Returns the tree's value if that is a constant, and otherwise one.
  double add_to(model::FactorGraph& graph, const std::vector<Node>& renumbered,
                double max_cells) const;

 private:
  std::uint32_t first_open(std::uint32_t vertex) const;
  NodeSet free_parents(std::uint32_t vertex, double max_cells, double& cells) const;

  const model::Factor& factor_;
  std::vector<std::uint32_t> given_;  // by place in the factor's scope
};

}  // namespace pgmkit::inference::exact
