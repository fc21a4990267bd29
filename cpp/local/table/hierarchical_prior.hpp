// A hierarchical Dirichlet prior on a conditional probability table (MacKay & Peto 1995; Petitjean
// et al. 2018). Each row is Dirichlet around the row of the table that lacks the weakest parent,
// and so on down to the uniform distribution.
#pragma once

#include <cstddef>
#include <span>

#include "base/run.hpp"

namespace pgmkit::local::table {

// Gives each row the Dirichlet prior that the other rows imply for it. The last axis of `shape` is
// the child's. The concentration of each level is estimated by empirical Bayes.
void hierarchical_pseudo_counts(std::span<const double> counts, std::span<const std::size_t> shape,
                                std::span<double> pseudo_counts, Worker worker);

}  // namespace pgmkit::local::table
