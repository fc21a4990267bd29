// A first look at each column, on a bounded number of rows, for the forms worth offering it.
#pragma once

#include <vector>

#include "learn/score/basis/residuals.hpp"

namespace pgmkit::learn::score::basis {

struct Findings {
  struct Pair {
    Node first, second;  // in this order
    double gain;
  };
  std::vector<Pair> pairs;  // that may interact
  NodeSet spread;           // columns that may change the spread, and seem to leave the mean alone
};

// Regresses each child on its neighbours, found by forward selection among all the columns, and
// examines the residuals.
void find_extras(const Basis& basis, const SampledRows& rows, NodeSpan children, Penalty penalty,
                 const kernels::GaussianKernels& kernels, std::vector<Findings>& findings,
                 Worker worker);

}  // namespace pgmkit::learn::score::basis
