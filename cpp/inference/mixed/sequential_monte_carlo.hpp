// Brings evidence in by degrees, with resampling and moves between them (Del Moral, Doucet & Jasra
// 2006), where likelihood weighting would give a few draws all the weight or miss a narrow peak.
//
// A number that was observed precisely is first only required to be near its value, and then ever
// nearer. Unlike tempering, that keeps the share of a narrow peak beside a broad one. The remaining
// evidence is then raised to powers that rise from zero to one.
#pragma once

#include "inference/mixed/population.hpp"

namespace pgmkit::inference::mixed {

// A peak so many times the mean weight could lie between the particles.
inline constexpr double kHighPeak = 32;

// The terms whose numbers may have such a peak.
struct SharpTerms {
  std::vector<std::size_t> terms;
  double height = 0;  // a bound on the highest of those, as a multiple of its term's mean weight
};

// Comes after `draw_core`.
SharpTerms find_sharp_terms(const ParticlePlan& plan, Population& drawn);

// Draws the core of a new population, with so many `sweeps` of moves at each step. Writes the log
// weights and the variance that resampling added.
void anneal(const ParticlePlan& plan, std::span<const std::size_t> sharp_terms, std::size_t sweeps,
            Population& population, Draws& draws, Worker worker);

// After that, goes on cooling until each particle rests at a peak of the density.
void freeze(const ParticlePlan& plan, Population& population, Worker worker);

}  // namespace pgmkit::inference::mixed
