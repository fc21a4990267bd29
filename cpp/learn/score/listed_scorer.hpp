// Local scores read from lists of parent sets.
#pragma once

#include <memory>

#include "learn/score/local_scorer.hpp"
#include "learn/score/parent_sets.hpp"

namespace pgmkit::learn::score {

// With complete lists, a set that is missing has no score. With pruned ones it stands for its best
// listed subset, less a negligible gain for each idle parent: a search can pass through it, and
// then drops those parents. The lists must outlive the scorer.
std::unique_ptr<LocalScorer> make_listed_scorer(const ParentSets& sets, bool are_pruned,
                                                Worker worker);

}  // namespace pgmkit::learn::score
