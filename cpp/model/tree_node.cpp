#include "model/tree_node.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "local/tree/tree_walks.hpp"

namespace pgmkit::model {
namespace {

// Moves the rows that pass to the front, with no branch on the data, and returns how many do.
template <class Code>
std::size_t bring_forward(std::span<std::uint16_t> rows, const Code* codes, std::uint32_t state) {
  std::size_t passing = 0;
  for (std::uint16_t& row : rows) {
    const bool passes = codes[row] == state;
    std::swap(row, rows[passing]);
    passing += passes;
  }
  return passing;
}

}  // namespace

TreeNode::TreeNode(local::tree::DecisionTree tree, std::vector<std::uint32_t> parent_states,
                   std::span<const double> probabilities)
    : tree_(std::move(tree)),
      parent_states_(std::move(parent_states)),
      leaf_numbers_(tree_.size()),
      probabilities_(probabilities.begin(), probabilities.end()),
      by_leaf_(probabilities, tree_.child_states) {
  std::uint32_t leaves = 0;
  for (const std::uint32_t vertex : local::tree::depth_first(tree_)) {
    if (tree_.is_leaf(vertex)) leaf_numbers_[vertex] = leaves++;
  }
}

bool TreeNode::fits(const Rows& rows, const count::Axes& family) const {
  const auto states_of = [&](std::size_t column) { return rows.columns[column].states; };
  return states_of(family.back()) == tree_.child_states &&
         std::ranges::equal(std::span(family).first(family.size() - 1), parent_states_, {},
                            states_of);
}

void TreeNode::locate_leaves(const Rows& rows, const count::Axes& family, count::RowBlock block,
                             std::uint32_t* leaves) const {
  std::array<std::uint16_t, count::kBlockRows> order;
  std::iota(order.begin(), order.begin() + block.size, 0);
  struct Share {
    std::uint32_t vertex;
    std::uint16_t first, size;
  };
  // The shares that wait are disjoint and none is empty, so there are no more than rows.
  std::array<Share, count::kBlockRows> waiting;
  std::size_t count = 0;
  const auto put = [&](std::uint32_t vertex, std::size_t first, std::size_t size) {
    if (size > 0) waiting[count++] = {vertex, std::uint16_t(first), std::uint16_t(size)};
  };
  for (put(0, 0, block.size); count > 0;) {
    const Share share = waiting[--count];
    const std::uint32_t vertex = share.vertex;
    const std::span own(&order[share.first], share.size);
    if (tree_.is_leaf(vertex)) {
      for (const std::uint16_t row : own) leaves[row] = leaf_numbers_[vertex];
      continue;
    }
    const count::Column& tested = rows.columns[family[tree_.variables[vertex]]];
    const std::size_t passing = tested.visit([&](const auto* codes) {
      return bring_forward(own, codes + block.first, tree_.states[vertex]);
    });
    put(tree_.branches[vertex], share.first, passing);
    put(tree_.branches[vertex] + 1, share.first + passing, share.size - passing);
  }
}

void TreeNode::locate_cells(const Rows& rows, const count::Axes& family, count::RowBlock block,
                            std::uint32_t* cells) const {
  locate_leaves(rows, family, block, cells);
  rows.columns[family.back()].visit([&](const auto* codes) {
    for (std::size_t row = 0; row < block.size; ++row) {
      cells[row] = cells[row] * tree_.child_states + codes[block.first + row];
    }
  });
}

void TreeNode::draw(const Rows& rows, const count::Axes& family, count::RowBlock block,
                    Random random, void* values) const {
  std::array<std::uint32_t, count::kBlockRows> leaves;
  locate_leaves(rows, family, block, leaves.data());
  by_leaf_.draw_given(leaves.data(), block, random, values);
}

void TreeNode::add_log_probabilities(const Rows& rows, const count::Axes& family,
                                     count::RowBlock block, double* totals) const {
  std::array<std::uint32_t, count::kBlockRows> cells;
  locate_cells(rows, family, block, cells.data());
  const std::span<const double> logs = by_leaf_.logs();
  for (std::size_t row = 0; row < block.size; ++row) totals[row] += logs[cells[row]];
}

void TreeNode::tabulate(std::uint32_t vertex, NodeSpan free, std::vector<std::uint32_t> given,
                        std::uint32_t state, std::span<double> cells) const {
  const std::size_t states = tree_.child_states;
  const std::size_t first = state < states ? state : 0, width = state < states ? 1 : states;
  for (const Node parent : free) given[parent] = 0;
  for (std::size_t cell = 0; cell < cells.size(); cell += width) {
    std::uint32_t at = vertex;
    while (!tree_.is_leaf(at)) {
      at = tree_.branches[at] + (given[tree_.variables[at]] != tree_.states[at]);
    }
    std::copy_n(&probabilities_[leaf_numbers_[at] * states + first], width, &cells[cell]);
    for (std::size_t axis = free.size(); axis-- > 0;) {
      if (++given[free[axis]] < parent_states_[free[axis]]) break;
      given[free[axis]] = 0;
    }
  }
}

}  // namespace pgmkit::model
