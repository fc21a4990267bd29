// One scorer made of several, each for some kinds of family and on some of the columns.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <vector>

#include "learn/score/local_scorer.hpp"

namespace pgmkit::learn::score {

struct ScorerPart {
  std::unique_ptr<LocalScorer> scorer;  // null for children without rows, whose families score 0
  NodeSet nodes;                        // the scorer numbers them from zero
};

// The parts that score a child's families. A family has no score if neither has all its nodes.
struct Route {
  std::size_t preferred;
  std::optional<std::size_t> fallback;  // it must have all the nodes
};

// There is one route for each node.
std::unique_ptr<LocalScorer> make_routing_scorer(std::vector<ScorerPart> parts,
                                                 std::vector<Route> routes, Worker worker);

}  // namespace pgmkit::learn::score
