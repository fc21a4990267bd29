// Local scores of normal children that have a regression on their numeric parents, with its own
// variance, for each configuration of their categorical parents (Lauritzen & Wermuth 1989).
#pragma once

#include <memory>

#include "learn/score/gaussian_problem.hpp"
#include "learn/score/local_scorer.hpp"

namespace pgmkit::learn::score {

// The score must be a penalised likelihood, and children must be numeric.
std::unique_ptr<LocalScorer> make_conditional_gaussian_scorer(GaussianProblem problem, Use use,
                                                              Worker worker);

// About how much memory such a scorer takes during a search.
std::size_t conditional_gaussian_scorer_bytes(const GaussianProblem& problem, std::size_t threads);

}  // namespace pgmkit::learn::score
