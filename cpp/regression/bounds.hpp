// Upper bounds on the scores of all one-parent extensions of a fit, from one pass over the rows.
#pragma once

#include "regression/design.hpp"
#include "regression/effort.hpp"

namespace pgmkit::regression {

// `sample` and `coefficients` are those of a logistic, softmax or Poisson fit without groups.
// A bound is infinite where the candidate could change the fit too much to tell.
Vector bound_additions(const Design& design, Node child, Sample sample, const Vector& coefficients,
                       NodeSpan candidates, Criterion criterion, Effort& effort);

}  // namespace pgmkit::regression
