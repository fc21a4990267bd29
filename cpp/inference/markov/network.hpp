// A Markov network: weighted conjunctions of conditions on categorical variables.
#pragma once

#include <span>
#include <vector>

#include "inference/approximate/model.hpp"

namespace pgmkit::inference::markov {

using approximate::kNever;
using approximate::States;
using Index = std::uint32_t;

// Many short lists in one array.
struct Lists {
  std::vector<std::size_t> starts{0};
  std::vector<Index> items;

  std::size_t size() const { return starts.size() - 1; }
  std::span<const Index> operator[](std::size_t list) const {
    return {items.data() + starts[list], starts[list + 1] - starts[list]};
  }
  void add(std::span<const Index> list) {
    items.insert(items.end(), list.begin(), list.end());
    starts.push_back(items.size());
  }
};

// An assignment's log weight sums its cells' biases and the weights of the features that it meets.
struct MarkovNetwork {
  States states;
  std::vector<Index> first_cell{0}, first_condition{0};  // by variable, and one past the last
  std::vector<double> biases;                            // by cell: a variable in one state
  NodeSet subjects;                                      // by condition: its variable
  Lists allowed;                                         // by condition: the states that meet it
  Lists features;                                        // their conditions, in rising order
  std::vector<double> weights;                           // by feature; may be kNever

  Node size() const { return static_cast<Node>(states.size()); }
  double assignments() const;
  NodeSet scope(std::size_t feature) const;
  bool has_forbidding_feature() const;

  // Ends a variable, whose conditions are those added to `allowed` since the last.
  void close_variable(std::uint32_t state_count);
};

// Feature f has the literals from starts[f] to starts[f + 1], sorted by variable and state.
// Throws std::invalid_argument if they are not.
MarkovNetwork from_literals(const States& states, std::span<const std::int64_t> starts,
                            std::span<const std::int32_t> variables,
                            std::span<const std::int32_t> codes, std::span<const double> weights);

// Unknown variables that are independent of all others. Features left with one of them are biases.
struct Region {
  NodeSet variables;
  MarkovNetwork network;
};

struct Regions {
  double log_constant = 0;  // of the features that the evidence meets by itself
  std::vector<Region> list;
};

// The network must have no biases. The unknown variables of each of `joined` stay in one region.
Regions given(const MarkovNetwork& whole, const approximate::Question& question,
              std::span<const NodeSet> joined);

}  // namespace pgmkit::inference::markov
