// Finds the pairs of columns that only seem linked because a nearly linear table bars curves.
#pragma once

#include <map>
#include <utility>

#include "learn/score/basis/penalty.hpp"

namespace pgmkit::learn::score::basis {

using PairCosts = std::map<std::pair<Node, Node>, double>;  // the lesser column first

// A discrete child follows a logistic curve where a continuous one follows a line. A column that
// resembles the barred curve gains as its proxy. If it does not pay beside the curve itself, the
// pair is charged the difference, in both directions, as a search would otherwise reverse arcs.
PairCosts find_proxies(const Basis& basis, const Moments& moments, Penalty penalty, Worker worker);

}  // namespace pgmkit::learn::score::basis
