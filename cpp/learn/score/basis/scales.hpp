// Settles the scale of each ordered column, from its correlations with all the others.
#pragma once

#include "learn/score/basis/residuals.hpp"

namespace pgmkit::learn::score::basis {

// A number keeps its normal scores or takes its raw values, as a parent and as a child alike. One
// scale for both keeps the linear part of the score the same for equivalent DAGs.
//
// An ordinal child gets its contrasts as a second response if the other columns follow much more
// of it than its order. Then its interactions are by those too.
void choose_scales(Basis& basis, const SampledRows& rows, Penalty penalty, Worker worker);

}  // namespace pgmkit::learn::score::basis
