// The larger steps of the order search: leaving a local optimum, and combining two.
#pragma once

#include <vector>

#include "learn/search/order_state.hpp"

namespace pgmkit::learn::search {

// The state's order, changed so that a random arc points backwards and little else does.
std::vector<Node> order_with_an_arc_turned(const OrderState& state, Random& random);

// A graph that takes over the good parts of others.
struct Blend {
  Families families;
  std::vector<Node> order;

  // Splits the change from `base` to `changed` into parts that share no changed arc, and adopts
  // each part that loses nothing and closes no cycle. Returns the effort spent.
  score::Work adopt(const Families& base, const OrderState& changed, double tolerance);
};

}  // namespace pgmkit::learn::search
