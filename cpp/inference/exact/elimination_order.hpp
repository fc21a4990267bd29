// Triangulation: an order in which to eliminate variables that keeps the cliques small.
#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include "base/run.hpp"
#include "model/factor_graph.hpp"

namespace pgmkit::inference::exact {

// Thrown instead of starting exact inference that would not fit.
struct TooDense : std::runtime_error {
  explicit TooDense(double needed) : runtime_error(std::to_string(needed)), bytes(needed) {}
  double bytes;
};

// `last` is empty, or marks the variables that must follow all the others. The search is longer
// for a structure that will be used many times. Throws TooDense if no machine could hold it.
std::vector<Node> elimination_order(const model::FactorGraph& graph, const std::vector<bool>& last,
                                    bool for_reuse, Worker worker);

// Whether one greedy try gives cliques with at most so many cells in all. It gives up early.
bool has_small_cliques(const model::FactorGraph& graph, double max_cells, Worker worker);

}  // namespace pgmkit::inference::exact
