// A child with its parents, its score, and what changing one parent would gain.
#pragma once

#include <cstdint>
#include <span>

#include "base/node.hpp"

namespace pgmkit::learn::score {

struct Move {
  Node parent;  // removed if the family has it, otherwise added
  double gain;
};

// Immutable, and owned by a FamilyCache.
struct Family {
  Node child;
  std::uint64_t key;  // a hash of the parents
  double score;
  NodeSpan parents;
  std::span<const double> removal_gains;  // in the order of the parents
  std::span<const Move> improving;        // additions and removals, by node
  const std::uint64_t* improving_bits;    // the same nodes, as a bit set
  double best_gain;                       // of all the moves that were scored
  std::span<const double> gains;          // by node; empty unless the cache keeps every gain

  bool has(Node parent) const { return contains(parents, parent); }
  bool improves_with(Node node) const { return improving_bits[node / 64] >> node % 64 & 1; }
};

}  // namespace pgmkit::learn::score
