// Local scores for columns of any type, from the cross-products of a few terms for each column.
// Compare the degenerate Gaussian score of Andrews, Ramsey & Cooper (2019).
#pragma once

#include <memory>

#include "learn/score/basis/summary.hpp"

namespace pgmkit::learn::score::basis {

// A family's score is its child's baseline plus its gain. `column_of` gives each node's column.
// Without a summary, only families without parents can be scored.
//
// If score_neighbours is asked for removals too, it may miss an addition that barely gains enough.
std::unique_ptr<LocalScorer> make_scorer(std::shared_ptr<const Summary> summary,
                                         std::vector<Node> column_of, std::vector<double> baselines,
                                         Worker worker);

}  // namespace pgmkit::learn::score::basis
