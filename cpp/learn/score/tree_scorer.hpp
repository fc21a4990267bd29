// The score of a family is that of the decision tree that grows on its parents.
#pragma once

#include <memory>
#include <vector>

#include "count/table.hpp"
#include "learn/score/parent_chooser.hpp"
#include "learn/score/table_score.hpp"
#include "local/tree/grower.hpp"

namespace pgmkit::learn::score {

// Grows trees on one set of weighted rows.
class TreeFitter {
 public:
  struct Fit {
    local::tree::GrownTree tree;
    Work work;
  };

  // A leaf is scored as one row of a table would be. The kind is not bds.
  TreeFitter(count::Table table, TableScore score, Worker worker);

  const count::Table& table() const { return table_; }

  // The result is also that for just the parents that it tests. Threads may call this at once.
  Fit fit(Node child, NodeSpan parents, Offer offer, Worker worker) const;

  // Of each vertex, if it were a leaf.
  std::vector<double> scores_as_leaves(const local::tree::DecisionTree& tree) const;

 private:
  Fit grow(Node child, NodeSpan parents, Offer offer, Worker worker) const;

  const count::Table table_;
  const TableScore score_;
  const local::tree::TreeGrower grower_;
  std::vector<std::uint32_t> states_;
};

// The fitters' columns are in an order of their own, so that no tree depends on a search's seed.
struct TreeProblem {
  std::vector<std::unique_ptr<TreeFitter>> fitters;  // null for children without rows
  std::vector<std::size_t> fitter_of;                // by node
  std::vector<Node> column_of;                       // by node
  bool gives_likelihood = false;                     // of the same trees, in place of their score
  std::unique_ptr<LocalScorer> surrogate;
};

std::unique_ptr<ParentChooser> make_tree_scorer(TreeProblem problem);

}  // namespace pgmkit::learn::score
