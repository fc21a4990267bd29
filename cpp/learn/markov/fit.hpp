// Weights that maximise pseudo-log-likelihood - l1 * |weight| - l2 / 2 * weight^2.
#pragma once

#include "learn/markov/pseudo_likelihood.hpp"

namespace pgmkit::learn::markov {

struct FitOptions {
  std::span<const double> l1, l2;  // by feature
  NodeSpan targets;                // as for compile()
  double tolerance;                // as for Optimiser
  std::size_t max_passes;
  double max_bytes;  // as for compile()
};

// At the final weights, and without the penalties.
struct Fit {
  double loss;
  Vector gradient, hessian_diagonal;
};

// Starts from `weights`, which hold the best so far even if a checkpoint throws. `probabilities` is
// as for PseudoLikelihood::survey.
Fit fit(const Sample& sample, const Features& features, const FitOptions& options,
        std::span<double> weights, std::span<float> probabilities, Worker worker);

}  // namespace pgmkit::learn::markov
