// For each family, the better of two scorers' scores.
#pragma once

#include <memory>

#include "learn/score/local_scorer.hpp"

namespace pgmkit::learn::score {

// The first must score every family. The second is asked only about `children`.
std::unique_ptr<LocalScorer> make_better_scorer(std::unique_ptr<LocalScorer> first,
                                                std::unique_ptr<LocalScorer> second,
                                                NodeSpan children, Worker worker);

}  // namespace pgmkit::learn::score
