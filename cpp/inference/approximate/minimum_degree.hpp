// The minimum-degree order of elimination, for graphs too dense for a junction tree.
#pragma once

#include <span>

#include "base/node.hpp"
#include "base/run.hpp"

namespace pgmkit::inference::approximate {

// Takes the variable with the fewest neighbours, and joins those unless they pass `max_joined`.
NodeSet minimum_degree_order(std::size_t variables, std::span<const NodeSet> scopes,
                             std::size_t max_joined, Worker worker);

}  // namespace pgmkit::inference::approximate
