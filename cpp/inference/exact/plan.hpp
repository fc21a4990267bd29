// A junction tree in binary form (Shenoy 1997): the order in which to multiply and sum tables.
// It depends on the factors' scopes alone, and is cheap to make however large its cliques are.
#pragma once

#include <cstdint>
#include <vector>

#include "inference/exact/elimination_order.hpp"

namespace pgmkit::inference::exact {

// Tensors are numbered: each variable's evidence, each factor, the constant one, each step's
// result.
using Tensor = std::uint32_t;

struct Plan {
  // Multiplies two tensors, and eliminates the variables that no other tensor has.
  struct Step {
    Tensor left, right;
    std::vector<Node> kept, eliminated;  // the last varies fastest
    bool always_sums;                    // even in a search for the most probable states
  };

  // Each tensor but the last is used by one step, and each subtree's steps are together.
  std::vector<Step> steps;
  double terms = 0;  // the products in one pass, if no table has zeros
  double bytes = 0;  // to compile it and answer for one row, at most
};

// `maximised` marks the variables whose most probable states will be sought with the others
// summed out. A plan made with it empty serves to sum them all, and to maximise them all.
Plan make_plan(const model::FactorGraph& graph, const std::vector<bool>& maximised, bool for_reuse,
               Worker worker);

}  // namespace pgmkit::inference::exact
