// Evidence absorption: an observed node whose only unknown parent is categorical is evaluated once
// for each of that parent's states, and becomes soft evidence on it.
#pragma once

#include "inference/mixed/particles.hpp"

namespace pgmkit::inference::mixed {

// The product of the terms stays the same. A variable whose parents are all known is then drawn
// from its distribution given that evidence.
void absorb_evidence(ParticlePlan& plan);

}  // namespace pgmkit::inference::mixed
