// An order of elimination for graphs so dense that a junction tree is out of the question.
#pragma once

#include <span>

#include "base/node.hpp"
#include "base/run.hpp"

namespace pgmkit::approximate {

// Takes the variable with the fewest neighbours, and joins those unless they pass `most_joined`.
NodeSet minimum_degree_order(std::size_t variables, std::span<const NodeSet> scopes,
                             std::size_t most_joined, Worker worker);

}  // namespace pgmkit::approximate
