// What a regression gains by explaining variance, and what its terms cost. All is in nats.
#pragma once

#include <algorithm>
#include <cmath>

#include "learn/score/basis/factor.hpp"

namespace pgmkit::learn::score::basis {

// The gain of a row when this share of a term's variance is left. A normal likelihood would
// overrate a close fit to a discrete term, so beyond its entropy the gain levels off, at twice
// that.
inline double gain_per_row(double unexplained, double entropy) {
  const double gain = -std::log(std::max(unexplained, kMinPivot)) / 2;
  return gain <= entropy ? gain : entropy * (2 - entropy / gain);
}

// Between uncorrelated columns of linear tables, paths that cancel leave a curve, an interaction or
// a change in spread that seldom gains more nats a row. Found with exponential noise.
inline constexpr double kMaxGainOfCancelledPaths = 0.05;

struct Penalty {
  double rows;
  double per_block;  // ln(rows) / 2, or a multiple of it
  double per_arc;    // the prior on structure charges it, so it only sets how rare a false arc is

  static Penalty of(double rows, double multiple, double per_arc) {
    return {rows, multiple * std::log(std::max(rows, 2.0)) / 2, per_arc};
  }

  // For `terms` coefficients. Half a chi-square exceeds it with a probability of about
  // exp(-per_block - beyond) (Birgé & Massart 2007).
  double block(double terms, double beyond = 0) const {
    const double more = std::max(terms - 1, 0.0);
    return per_block + more / 2 + std::sqrt(more * (per_block + beyond));
  }

  // If both sides have heavy tails, as rare states do, a few rows that coincide by chance would
  // pass for a dependence. Bernstein's inequality says how much more to ask for, given the product
  // of their tails.
  double coincidence(double tails, double entropy, double beyond) const {
    if (tails == 0) return 0;
    constexpr double kMaxShareAsked = 0.999;  // a nearly exact fit is no coincidence
    const double rarity = per_block + beyond;
    // The inequality has 18 for jumps of one size. Amounts beside many zeros vary more.
    const double needed = rarity * std::pow(1 + tails * std::sqrt(rarity / (9 * rows)), 2);
    const double share = std::min(2 * needed / rows, kMaxShareAsked);
    return rows * gain_per_row(1 - share, entropy) * (1 - rarity / needed);
  }
};

}  // namespace pgmkit::learn::score::basis
