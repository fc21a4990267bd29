// Features from decision trees that predict each variable from the others (Lowd & Davis 2014).
#pragma once

#include "count/table.hpp"
#include "learn/markov/sample.hpp"

namespace pgmkit::learn::markov {

// Each path and each test alone, with each state of the tree's variable; each feature once.
// The table holds the sample's rows. Paths stop short of making more than `max_conditions`.
Features tree_features(const Sample& sample, const count::Table& table, Joinable joinable,
                       double split_penalty, std::size_t max_conditions, Worker worker);

}  // namespace pgmkit::learn::markov
