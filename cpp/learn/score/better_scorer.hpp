// For each family, the better of two scorers' scores.
#pragma once

#include <memory>
#include <vector>

#include "learn/score/local_scorer.hpp"

namespace pgmkit::learn::score {

// The first must score every family. The second scores tables, and is asked only about those of at
// most `max_cells`. A node that is not discrete has infinitely many `states`.
std::unique_ptr<LocalScorer> make_better_scorer(std::unique_ptr<LocalScorer> first,
                                                std::unique_ptr<LocalScorer> second,
                                                std::vector<double> states, double max_cells,
                                                Worker worker);

}  // namespace pgmkit::learn::score
