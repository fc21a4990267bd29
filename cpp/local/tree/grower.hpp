// Grows a decision tree for one column from the others.
#pragma once

#include <functional>
#include <memory>
#include <span>

#include "base/node.hpp"
#include "base/run.hpp"
#include "count/table.hpp"
#include "local/tree/tree.hpp"

namespace pgmkit::local::tree {

class LeafCounter;

struct GrowthOptions {
  // What each split costs, in nats of log-likelihood. For BIC, (child's states - 1) / 2 * ln N.
  double split_penalty = 4;
  // The least weight of rows in a leaf. No leaf is ever empty.
  double min_leaf_weight = 0;
  // How many splits in a row may fail to pay for themselves before a branch is given up.
  unsigned patience = 1;
  // Scales the work spent at large leaves on sets of tests that only pay together, as with parity.
  // At 1 it is at most a few milliseconds or 64 passes over the rows, for a tree; 0 turns it off.
  double lookahead = 1;
  // Whether it also tries far more sets by their parity in some of the rows. Which rows depends on
  // all the table's columns, so the tree may then depend on those that it is not allowed.
  bool scans_parities = false;
  // If set, it stands in for a leaf's log-likelihood in deciding which splits pay. It takes the
  // child's counts, and the leaf's share of the combinations of the other variables' states.
  std::function<double(std::span<const double> counts, double share)> leaf_score = {};
};

struct GrownTree : DecisionTree {
  double score;  // that of its leaves, less the penalties
};

// Maximises log-likelihood less the penalties: grows greedily, looks ahead, and prunes. A tree does
// not depend on the order of rows or on the threads; ties go to the lowest variable and state.
class TreeGrower {
 public:
  // The table carries the row weights and must outlive the grower. It may come from merge_rows.
  TreeGrower(const count::Table& table, Worker worker);
  ~TreeGrower();

  // Tests only the `allowed` variables, which are sorted; the child among them is ignored. Runs on
  // the worker's own thread, and different workers may call it at once. A few allowed variables
  // cost one pass over the rows, after which the tree grows on their contingency table.
  GrownTree grow(Node child, NodeSpan allowed, const GrowthOptions& options, Worker worker) const;

  const LeafCounter& counter() const { return *counter_; }

 private:
  std::unique_ptr<LeafCounter> counter_;
};

}  // namespace pgmkit::local::tree
