// Sums over all DAGs, each counted once, by inclusion and exclusion of roots (Tian & He 2009).
//
// A set is ancestral in a graph if it holds all its members' parents. Every term of the sums is,
// up to its sign, the weight of the graphs in which some set is ancestral. So no term exceeds the
// total, and cancellation costs no more digits than the terms' number does.
#pragma once

#include <vector>

#include "learn/averaging/order_sums.hpp"

namespace pgmkit::learn::averaging {

class DagSums {
 public:
  // Besides the sums of parent sets, which are kept only for the blocks that matter.
  static constexpr double kBytesPerSubset = 3 * sizeof(double);

  // The sums over orders bound those over DAGs, so they give each set its scale, and show which
  // sets are too rarely ancestral to matter. Throws TooLarge.
  DagSums(std::span<FamilyWeights> families, OrderSums& orders, double taken_bytes,
          double max_bytes, const Report& report, Worker worker);

  // Over the graphs on each set alone. Only the families' probabilities need it.
  void sum_heads(const Report& report, Worker worker);
  // Over the ways to add the other nodes to each set. After sum_heads, it also gives each family
  // its probability.
  void sum_tails(const Report& report, Worker worker);

  // These follow sum_tails.
  math::Scaled total() const { return {cells_[0].value, cells_.back().exponent}; }
  std::vector<Mask> draw(Random& random, Worker worker) const;

 private:
  // A head is value * 2^exponent, and a tail value * 2^(the last cell's exponent - exponent).
  struct Cell {
    double value, exponent;
  };
  class Terms;

  static constexpr double kNegligible = 1e290;  // as an exponent, it makes every term vanish

  bool matters(Mask set) const { return cells_[set].exponent != kNegligible; }
  math::Scaled sum_within(Node child, Mask set) const {
    return sums_[blocks_.number(set)][child][blocks_.low(set)];
  }
  // The nodes of `among` that may follow the set, with their weights as its children.
  void add_roots(Terms& terms, Mask set, Mask among) const;
  void sum_heads_in(Mask block, Worker worker);
  void sum_tails_in(Mask block, Worker worker);
  bool try_to_draw(std::vector<Mask>& parents, Random& random, Worker worker) const;

  std::span<FamilyWeights> families_;
  SubsetBlocks blocks_;
  std::vector<Cell> cells_;
  std::vector<double> heads_;
  std::vector<std::vector<std::vector<math::Scaled>>>
      sums_;  // by block and child, if the block matters
};

}  // namespace pgmkit::learn::averaging
