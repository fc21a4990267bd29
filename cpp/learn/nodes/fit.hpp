// Fitting a semiparametric node: its additive part first, and then trees on what that leaves.
#pragma once

#include "base/run.hpp"
#include "learn/nodes/sample.hpp"
#include "model/semiparametric.hpp"

namespace pgmkit::learn::nodes {

struct Fitted {
  model::Semiparametric parts;
  // An estimate of that of as many new rows: Akaike's for the additive part, plus the trees' gain
  // in cross-validation.
  double log_likelihood = 0;
  double freedom = 0;                // the additive part's effective degrees of freedom
  std::vector<bool> is_curved = {};  // by parent
};

// The child must take at least two values.
Fitted fit_semiparametric(const Sample& sample, bool with_trees, const kernels::Kernels& kernels,
                          Worker worker);

}  // namespace pgmkit::learn::nodes
