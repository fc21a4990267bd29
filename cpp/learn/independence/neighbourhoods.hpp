// What tests can find around one node, without learning a graph.
#pragma once

#include <cstddef>

#include "learn/independence/ci_tester.hpp"

namespace pgmkit::learn::independence {

// Of each target, by IAMB (Tsamardinos, Aliferis & Statnikov 2003): grows the set by the most
// dependent node, then shrinks it by the least.
std::vector<NodeSet> markov_blankets(CiTester& tester, NodeSpan targets, Worker worker);

// MMPC (Tsamardinos, Brown & Aliferis 2006): each target's parents and children, and perhaps more.
// It admits the node whose weakest dependence, given any subset of those admitted, is strongest.
std::vector<NodeSet> parents_and_children(CiTester& tester, NodeSpan targets, std::size_t max_order,
                                          Worker worker);

}  // namespace pgmkit::learn::independence
