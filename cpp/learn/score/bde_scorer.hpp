// The BDe score (Heckerman, Geiger & Chickering 1995), whose Dirichlet priors come from a network.
#pragma once

#include <memory>

#include "count/table.hpp"
#include "inference/exact/prior_network.hpp"
#include "learn/score/local_scorer.hpp"

namespace pgmkit::learn::score {

// The most that a scorer spends on remembering sets of columns.
inline constexpr std::size_t kBdeMemoBytes = 64'000'000;

struct BdeScore {
  NodeSet variables;  // in the prior network, by column; each has the column's codes, or more
  double equivalent_sample_size;
  std::vector<double> constants;  // added to the score of each column's families
};

std::unique_ptr<LocalScorer> make_bde_scorer(count::Table table,
                                             inference::exact::PriorNetwork network, BdeScore score,
                                             Use use, Worker worker);

}  // namespace pgmkit::learn::score
