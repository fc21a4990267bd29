// The shape of a plan while it is being chosen. Variables go by their place in the elimination.
#pragma once

#include <cstdint>
#include <vector>

#include "base/node.hpp"
#include "base/run.hpp"

namespace pgmkit::inference::exact {

class JoinTree {
 public:
  using Index = std::uint32_t;
  static constexpr Index kNone = UINT32_MAX;

  struct Joint {
    NodeSet scope;  // the variables that its subtree shares with the rest of the tree
    Index left = kNone, right = kNone;
  };

  // Bucket elimination (Dechter 1999), two tensors at a time. The leaves keep their indices.
  JoinTree(std::vector<double> states, std::vector<NodeSet> leaves);

  // Regroups products wherever that makes them cheaper.
  void improve(bool for_reuse, Worker worker);

  const std::vector<Joint>& joints() const { return joints_; }  // the root is last
  double cells(NodeSpan scope) const;
  double cells(NodeSpan first, NodeSpan second) const;  // of their union

 private:
  Index join(Index left, Index right);
  Index join_bucket(std::vector<Index>& bucket);
  double cost(const Joint& joint) const;
  double rotate(Index top, bool from_left, bool takes_left, double tolerance);

  std::vector<double> states_;
  std::vector<Joint> joints_;
  std::vector<std::uint32_t> holders_;  // for each variable, how many unjoined tensors have it
  NodeSet scratch_;
};

}  // namespace pgmkit::inference::exact
