// The most probable assignment by AND/OR branch and bound, with mini-bucket heuristics and a cache
// of subproblems (Marinescu & Dechter 2009).
#pragma once

#include <optional>

#include "inference/approximate/component.hpp"

namespace pgmkit::inference::approximate {

// `order` lists the core, for elimination. The heuristic grows until the search ends, or until its
// tables would pass either limit. Empty in that case, or if no assignment is possible.
std::optional<Assignment> prove_mode(const Component& component, const NodeSet& order,
                                     double max_work, double max_bytes, Worker worker);

}  // namespace pgmkit::inference::approximate
