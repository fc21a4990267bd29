// Local scores of normal children that are linear in parents of any type.
#pragma once

#include <memory>

#include "learn/score/gaussian_problem.hpp"
#include "learn/score/local_scorer.hpp"

namespace pgmkit::learn::score {

// Children must be numeric, and their subsamples must have some weight. Neighbours' scores come
// from updates of the family's factor, so they agree with single scores only up to rounding.
std::unique_ptr<LocalScorer> make_gaussian_scorer(GaussianProblem problem, Use use, Worker worker);

// About how much memory such a scorer takes during a search.
std::size_t gaussian_scorer_bytes(const GaussianProblem& problem);

}  // namespace pgmkit::learn::score
