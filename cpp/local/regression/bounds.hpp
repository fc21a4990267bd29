// Upper bounds on the scores of all one-parent extensions of a fit, from one pass over the rows.
#pragma once

#include "local/regression/design.hpp"
#include "local/regression/effort.hpp"
#include "local/regression/families.hpp"

namespace pgmkit::local::regression {

// `sample` and `fit` are those of any regression but a normal one without groups. A bound is
// infinite where the candidate could change the fit too much to tell. Bounds are proved, unless
// `may_estimate` lets a generous multiple of a small score statistic stand in. With groups, only
// that can.
math::Vector bound_additions(const Design& design, Node child, Sample sample,
                             const GroupedMode& fit, NodeSpan candidates, Criterion criterion,
                             bool may_estimate, Effort& effort);

}  // namespace pgmkit::local::regression
