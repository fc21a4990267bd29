// The penalty of the normalised maximum likelihood scores.
#pragma once

namespace pgmkit::learn::score {

// The log of the sum, over all sequences of `rows` values with this many states, of each one's
// maximised likelihood. Weights may make the rows fractional.
double multinomial_regret(double rows, double states);

}  // namespace pgmkit::learn::score
