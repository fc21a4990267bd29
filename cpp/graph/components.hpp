// The strongly connected components of a directed graph, by Kosaraju's algorithm.
#pragma once

#include <vector>

#include "graph/ancestry.hpp"

namespace pgmkit::graph {

// Here the graph may have cycles. Each component is sorted.
std::vector<NodeSet> strong_components(const Graph& graph);

}  // namespace pgmkit::graph
