// Chu-Liu/Edmonds: the heaviest forest of arcs in which each node has at most one parent.
#pragma once

#include <vector>

#include "base/node.hpp"
#include "base/run.hpp"

namespace pgmkit::graph {

// weights[child][parent] is at most zero where there is no arc. Returns each node's parent, or
// kNoNode.
std::vector<Node> heaviest_branching(std::vector<std::vector<double>> weights, Worker worker);

}  // namespace pgmkit::graph
