// What a prior network expects of some cells of a table.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "inference/exact/circuit.hpp"
#include "inference/exact/question.hpp"

namespace pgmkit::inference::exact {

// Some configurations of a few variables.
struct Cells {
  NodeSet variables;
  std::size_t count = 0;
  std::vector<std::uint32_t> states;  // by cell, then by variable
};

// Threads may share it. Its methods throw TooDense if the network is beyond exact inference.
class PriorNetwork {
 public:
  // The graph must outlive it. It compiles a junction tree where that is small.
  PriorNetwork(const model::FactorGraph& graph, const kernels::CircuitLoops& loops,
               double max_bytes, Worker worker);

  std::size_t variable_count() const { return graph_.states.size(); }
  std::uint32_t states(Node variable) const { return graph_.states[variable]; }

  // Rough times in nanoseconds: of `probabilities`, and of `conditionals`, which may be infinite.
  double time_for_probabilities(double cells) const;
  double time_for_conditionals(double cells) const;

  std::vector<double> probabilities(const Cells& cells, Worker worker) const;

  // Also fills in, for each variable whose pointer is not null, its distribution given each cell.
  std::vector<double> conditionals(const Cells& cells, std::vector<double*> posteriors,
                                   Worker worker) const;

 private:
  Question nothing_observed() const;
  std::vector<double> from_joint(const Cells& cells, std::size_t size, Worker worker) const;

  const model::FactorGraph& graph_;
  const kernels::CircuitLoops& loops_;
  double max_bytes_;
  std::optional<Circuit> tree_;
};

}  // namespace pgmkit::inference::exact
