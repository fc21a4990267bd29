// Exact answers by listing the states of the unknown categorical variables. For each assignment,
// any unknown numbers are jointly normal, as in a conditional Gaussian network.
#pragma once

#include "inference/mixed/particles.hpp"

namespace pgmkit::inference::mixed {

// Whether every family with an unknown number is a normal node's, and at most one has a range.
bool is_conditional_gaussian(const ParticlePlan& plan);

// It gives no mode if there is a range.
std::unique_ptr<Part> enumerated_part(ParticlePlan plan);

}  // namespace pgmkit::inference::mixed
