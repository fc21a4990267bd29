// Chooses the order in which a given network is compiled.
#pragma once

#include <vector>

#include "base/node.hpp"
#include "base/run.hpp"

namespace pgmkit::inference::tractable {

// Parents come first, and few variables wait for a child at any point. A heuristic, which counts
// the edges that tables would need.
std::vector<Node> narrow_order(const std::vector<std::uint32_t>& states,
                               const std::vector<std::vector<Node>>& parents, Worker worker);

}  // namespace pgmkit::inference::tractable
