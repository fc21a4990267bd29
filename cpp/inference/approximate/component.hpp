// A factor graph given evidence: cut down to the states still possible, and into connected pieces.
#pragma once

#include "inference/approximate/log_table.hpp"
#include "inference/approximate/model.hpp"
#include "model/factor_graph.hpp"

namespace pgmkit::inference::approximate {

// Here variables and states have numbers of their own. Every variable has several states.
struct Component {
  NodeSet variables;                              // their numbers in the graph
  std::vector<std::vector<std::uint32_t>> codes;  // their states' numbers in the graph
  States states;
  std::size_t core = 0;           // the variables from this one on are barren
  std::vector<LogTable> factors;  // over the core
  std::vector<LogTable> barren;   // each barren variable's distribution, given earlier variables
  bool has_zeros = false;         // among the factors

  double log_product(const Assignment& assignment) const;
  // For each variable of the core, the factors that have it.
  std::vector<Section> neighbourhoods() const;
  std::size_t max_states() const { return std::ranges::max(states); }
};

struct Reduction {
  std::vector<double> known;
  double log_constant = 0;  // kNever if the evidence was shown to be impossible
  std::vector<Component> components;
};

Reduction reduce(const model::FactorGraph& graph, const Question& question,
                 const Interest& interest, Worker worker);

}  // namespace pgmkit::inference::approximate
