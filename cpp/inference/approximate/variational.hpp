// Loopy belief propagation and mean field, which iterate to a fixed point instead of sampling.
#pragma once

#include "inference/approximate/component.hpp"

namespace pgmkit::inference::approximate {

// Each slot has one member. The log evidence is Bethe's approximation.
Finding propagate_beliefs(const Component& component, std::span<const Slot> slots, Worker worker);

// The same product, with each factor divided by its messages and a new factor for each variable
// that holds them. Then those new factors alone are close to the marginals.
Component recentre(const Component& component, Worker worker);

// The log evidence is a lower bound. Independent variables must keep clear of every zero, so a
// component that has some needs an assignment with weight to `start` from; otherwise it is empty.
// Beliefs that are far from those of belief propagation count as unconverged.
Finding fit_mean_field(const Component& component, const Assignment& start,
                       std::span<const Slot> slots, Worker worker);

}  // namespace pgmkit::inference::approximate
