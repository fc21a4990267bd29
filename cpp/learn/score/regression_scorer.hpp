// Scores each node as a regression on its parents.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "learn/score/local_scorer.hpp"
#include "local/regression/design.hpp"

namespace pgmkit::learn::score {

struct RegressionScore {
  local::regression::Criterion criterion;
  std::vector<double> penalty_per_parameter;  // by child
};

enum class FitFailure { too_large, not_converged };

// Hears, on any thread, of the first family of each child that gets kNoScore. It may throw.
using FailureListener = std::function<void(Node child, NodeSpan parents, FitFailure failure)>;

std::unique_ptr<LocalScorer> make_regression_scorer(
    const local::regression::Observations& observations, RegressionScore score,
    const kernels::RegressionKernels& kernels, FailureListener on_failure, Worker worker);

// About how much memory the scorer takes during a search.
std::size_t regression_scorer_bytes(const local::regression::Observations& observations);

}  // namespace pgmkit::learn::score
