// The likelihoods that trees are boosted on. Each borrows its arguments.
#pragma once

#include "learn/nodes/boosting.hpp"
#include "model/transformation.hpp"

namespace pgmkit::learn::nodes {

// The logistic location and log scale of intervals, from these locations and a scale of 1.
MakeLoss location_scale_loss(std::span<const model::Transformation::Interval> intervals,
                             std::span<const double> locations, const kernels::Kernels& kernels);

// The log odds of classes, from these probabilities by row and class.
MakeLoss softmax_loss(std::span<const std::uint8_t> observed, std::span<const double> probabilities,
                      const kernels::Kernels& kernels);

}  // namespace pgmkit::learn::nodes
