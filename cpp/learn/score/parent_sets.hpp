// Lists of scored parent sets.
#pragma once

#include <cstddef>
#include <vector>

#include "base/node.hpp"
#include "base/run.hpp"

namespace pgmkit::learn::score {

// One child's parent sets.
class ParentSetList {
 public:
  std::size_t size() const { return scores_.size(); }
  double score(std::size_t index) const { return scores_[index]; }
  NodeSpan parents(std::size_t index) const {
    return {nodes_.data() + starts_[index], nodes_.data() + starts_[index + 1]};
  }

  static double bytes_per_set(double parents) {
    return sizeof(double) + sizeof(std::size_t) + sizeof(Node) * parents;
  }

  void add(NodeSpan parents, double score);

  // Best first, and of equals the smallest. With `prune`, only sets that beat all their subsets.
  ParentSetList ranked(bool prune, Worker worker) const;

  // The first set from `start` on whose parents all pass the test, or size() if there is none.
  template <class Test>
  std::size_t first_within(Test test, std::size_t start = 0) const {
    while (start < size() && !std::ranges::all_of(parents(start), test)) ++start;
    return start;
  }

  // The best, if the list is ranked; size() if there is none.
  std::size_t first_subset_of(NodeSpan nodes) const {
    return first_within([&](Node x) { return contains(nodes, x); });
  }

 private:
  std::vector<double> scores_;
  std::vector<std::size_t> starts_ = {0};
  std::vector<Node> nodes_;
};

// By child, each ranked.
using ParentSets = std::vector<ParentSetList>;

ParentSets ranked(const ParentSets& sets, bool prune, Worker worker);

}  // namespace pgmkit::learn::score
