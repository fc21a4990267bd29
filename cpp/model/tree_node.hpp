// The conditional distribution that is a decision tree, with a distribution at each leaf.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "local/tree/tree.hpp"
#include "model/table.hpp"

namespace pgmkit::model {

// The states of a tree's variables, which are its node's parents in their order.
using ParentStates = std::span<const std::uint32_t>;

class TreeNode final : public Conditional {
 public:
  // `probabilities` has a row for each leaf, depth first.
  TreeNode(local::tree::DecisionTree tree, std::vector<std::uint32_t> parent_states,
           std::span<const double> probabilities);

  bool fits(const Rows& rows, const count::Axes& family) const override;
  void draw(const Rows& rows, const count::Axes& family, count::RowBlock block, Random random,
            void* values) const override;
  void add_log_probabilities(const Rows& rows, const count::Axes& family, count::RowBlock block,
                             double* totals) const override;

  const local::tree::DecisionTree& tree() const { return tree_; }
  ParentStates parent_states() const { return parent_states_; }

  // Writes the cell of each row of the block, among the leaves by the node's states.
  void locate_cells(const Rows& rows, const count::Axes& family, count::RowBlock block,
                    std::uint32_t* cells) const;

  // The subtree of `vertex` as a table, whose axes are the `free` parents and then the node. The
  // other parents are in the states `given`. If the node's `state` is one, it has no axis.
  void tabulate(std::uint32_t vertex, NodeSpan free, std::vector<std::uint32_t> given,
                std::uint32_t state, std::span<double> cells) const;

 private:
  void locate_leaves(const Rows& rows, const count::Axes& family, count::RowBlock block,
                     std::uint32_t* leaves) const;

  local::tree::DecisionTree tree_;
  std::vector<std::uint32_t> parent_states_;
  std::vector<std::uint32_t> leaf_numbers_;  // by vertex
  std::vector<double> probabilities_;
  TableNode by_leaf_;
};

}  // namespace pgmkit::model
