// Finding the constant and collinear columns that a scorer would not notice by itself.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "learn/score/gaussian_problem.hpp"
#include "learn/score/local_scorer.hpp"

namespace pgmkit::learn::score {

// Indicators cost memory by their square, so with very many only the numeric columns are examined.
std::vector<count::LinearTerm> examined_terms(const GaussianProblem& problem, NodeSet nodes);

// Records what it finds in the problem's collinear fits.
void examine(const GaussianProblem& problem, std::span<const count::LinearTerm> terms,
             const Subsample& subsample, bool with_constants, Worker worker);

// Gives the scorer's scores, and examines each family. It borrows `problem` and `continuous`.
std::unique_ptr<LocalScorer> make_collinearity_scorer(std::unique_ptr<LocalScorer> scorer,
                                                      const GaussianProblem& problem,
                                                      NodeSpan continuous);

}  // namespace pgmkit::learn::score
