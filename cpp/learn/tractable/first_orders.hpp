// Orders to start from, in which dependent variables lie close together.
#pragma once

#include <vector>

#include "base/random.hpp"
#include "learn/tractable/affinity.hpp"

namespace pgmkit::learn::tractable {

// A depth-first walk of the heaviest spanning tree. Small branches go first, so that a variable is
// soon forgotten. With `random` the root is drawn and the weights are jittered.
std::vector<Node> tree_walk(const Affinity& affinity, Random* random);

// Slides variables while that shortens the distances between pairs, weighted by the square roots
// of their affinities.
std::vector<Node> arranged(std::vector<Node> order, const Affinity& affinity, Worker worker);

// Where a related pair may be joined one way only, brings the parent forward.
std::vector<Node> obeying_rules(NodeSpan order, const Affinity& affinity, const Sample& sample);

}  // namespace pgmkit::learn::tractable
