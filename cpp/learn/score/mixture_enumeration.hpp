// Scores every family of a few columns under the Dirichlet mixture, from walks over their subsets.
#pragma once

#include <memory>

#include "count/table.hpp"
#include "learn/score/dirichlet_mixture.hpp"
#include "learn/score/local_scorer.hpp"
#include "learn/score/table_score.hpp"

namespace pgmkit::learn::score {

// Null if counting the families one at a time is cheaper. Those beyond the plan go to `fallback`.
std::unique_ptr<LocalScorer> enumerate_mixtures(const count::Table& table, TableScore score,
                                                const DirichletMixture& mixture,
                                                LocalScorer& fallback, const EnumerationPlan& plan,
                                                Worker worker);

}  // namespace pgmkit::learn::score
