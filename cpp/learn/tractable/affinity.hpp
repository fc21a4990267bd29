// How much each pair of variables would gain from lying close together in the order.
#pragma once

#include <cstddef>
#include <vector>

#include "learn/tractable/leaf_cache.hpp"

namespace pgmkit::learn::tractable {

// Symmetric, and never negative.
class Affinity {
 public:
  explicit Affinity(std::size_t size) : size_(size), weights_(size * size) {}

  std::size_t size() const { return size_; }
  float operator()(Node one, Node other) const { return weights_[one * size_ + other]; }
  void add(Node one, Node other, double weight) {
    weights_[other * size_ + one] = weights_[one * size_ + other] += static_cast<float>(weight);
  }

 private:
  std::size_t size_;
  std::vector<float> weights_;
};

// What the best single split of one on the other gains: for binary variables, mutual information.
Affinity pairwise_affinity(const LeafCache& cache);

// From a tree for each variable that may test all the others.
struct Survey {
  Affinity affinity;              // what splits on one gain in the other's tree
  std::vector<NodeSet> partners;  // variables that tell about this one only together
};

Survey survey(const Sample& sample, Worker worker);

}  // namespace pgmkit::learn::tractable
