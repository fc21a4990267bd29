// Sums over all orders of the nodes and the graphs that fit each (Koivisto & Sood 2004).
#pragma once

#include <vector>

#include "base/random.hpp"
#include "learn/averaging/family_weights.hpp"

namespace pgmkit::learn::averaging {

class OrderSums {
 public:
  static constexpr double kBytesPerSubset = 2 * sizeof(math::Scaled);

  OrderSums(std::span<FamilyWeights> families, const Report& report, Worker worker);

  math::Scaled total() const { return heads_.back(); }
  // Over the orders of the set alone.
  math::Scaled head(Mask set) const { return heads_[set]; }

  // Finds the probability that an order begins with each set. Below `negligible` it may be zero.
  void sum_tails(double negligible, const Report& report, Worker worker);
  double probability(Mask set) const;

  // Gives each family its probability. It follows sum_tails.
  void credit_families(const Report& report, Worker worker);

  struct Draw {
    std::vector<Node> order;
    std::vector<Mask> parents;
  };
  Draw draw(Random& random) const;

 private:
  void sum_heads_in(Mask block, std::vector<std::vector<math::Scaled>>& sums);
  void sum_tails_in(Mask block, double negligible, std::vector<std::vector<math::Scaled>>& sums);

  std::span<FamilyWeights> families_;
  SubsetBlocks blocks_;
  std::vector<math::Scaled> heads_;
  // Over the orders of the nodes outside a set, after it. By block; empty if that is negligible.
  std::vector<std::vector<math::Scaled>> tails_;
};

}  // namespace pgmkit::learn::averaging
