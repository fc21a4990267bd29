// Walks over a decision tree: its depth-first form, and how much of the parents' space leads where.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "local/tree/tree.hpp"

namespace pgmkit::local::tree {

// Each vertex, then the subtree that passes its test, then the other.
std::vector<std::uint32_t> depth_first(const DecisionTree& tree);

// From its tests in that order, where kNoNode marks a leaf, and a row of counts for each leaf.
// Throws std::invalid_argument unless they make a tree.
DecisionTree from_depth_first(std::span<const StateTest> tests, std::uint32_t child_states,
                              std::span<const double> leaf_counts);

// For each vertex, the log of the share of all configurations that reach it. `states` is by
// variable. Throws std::invalid_argument if the path to some test has settled it already.
std::vector<double> log_shares(const DecisionTree& tree, std::span<const std::uint32_t> states);

}  // namespace pgmkit::local::tree
