#include "inference/exact/tree_factors.hpp"

#include <cmath>

#include "inference/exact/question.hpp"
#include "model/tree_node.hpp"

namespace pgmkit::inference::exact {
namespace {

// Over the gate above if there is one, the tested variable and a new gate.
Node add_gate(model::FactorGraph& graph, Node above, local::tree::StateTest test, bool passes) {
  const auto gate = static_cast<Node>(graph.states.size());
  graph.states.push_back(2);
  model::Factor& factor = graph.factors.emplace_back(model::Factor{{test.variable, gate}, {}});
  if (above != kNoNode) factor.scope.insert(factor.scope.begin(), above);
  for (int is_reached = above == kNoNode; is_reached < 2; ++is_reached) {
    for (std::uint32_t state = 0; state < graph.states[test.variable]; ++state) {
      const double opens = is_reached && (state == test.state) == passes;
      factor.values.insert(factor.values.end(), {1 - opens, opens});
    }
  }
  return gate;
}

}  // namespace

RestrictedTree::RestrictedTree(const model::Factor& factor, const std::vector<std::uint32_t>& fixed)
    : factor_(factor) {
  given_.reserve(factor.scope.size());
  for (const Node variable : factor.scope) given_.push_back(fixed[variable]);
}

// Follows the tests that the evidence settles.
std::uint32_t RestrictedTree::first_open(std::uint32_t vertex) const {
  const local::tree::DecisionTree& tree = factor_.tree->tree();
  while (!tree.is_leaf(vertex) && given_[tree.variables[vertex]] != kUnobserved) {
    vertex = tree.branches[vertex] + (given_[tree.variables[vertex]] != tree.states[vertex]);
  }
  return vertex;
}

// Those tested from the vertex down, and their configurations. Stops once they pass `max_cells`.
NodeSet RestrictedTree::free_parents(std::uint32_t vertex, double max_cells, double& cells) const {
  const local::tree::DecisionTree& tree = factor_.tree->tree();
  NodeSet free;
  cells = 1;
  if (tree.is_leaf(vertex = first_open(vertex))) return free;
  for (std::vector<std::uint32_t> waiting{vertex}; !waiting.empty() && cells <= max_cells;) {
    const std::uint32_t open = first_open(waiting.back());
    waiting.pop_back();
    if (tree.is_leaf(open)) continue;
    if (const Node parent = tree.variables[open]; !contains(free, parent)) {
      free.push_back(parent);
      cells *= factor_.tree->parent_states()[parent];
    }
    waiting.insert(waiting.end(), {tree.branches[open], tree.branches[open] + 1});
  }
  return free;
}

void RestrictedTree::mark_tested(std::vector<std::uint8_t>& marks) const {
  double cells;
  for (const Node parent : free_parents(0, INFINITY, cells)) marks[factor_.scope[parent]] = true;
}

double RestrictedTree::add_to(model::FactorGraph& graph, const std::vector<Node>& renumbered,
                              double max_cells) const {
  const local::tree::DecisionTree& tree = factor_.tree->tree();
  const auto own = [&](std::size_t place) { return renumbered[factor_.scope[place]]; };
  const std::uint32_t seen = given_.back();
  std::vector<std::pair<std::uint32_t, Node>> waiting{{0, kNoNode}};
  while (!waiting.empty()) {
    const std::uint32_t vertex = first_open(waiting.back().first);
    const Node gate = waiting.back().second;
    waiting.pop_back();
    double cells;
    const NodeSet free = free_parents(vertex, max_cells, cells);
    if (cells > max_cells) {
      const local::tree::StateTest test{own(tree.variables[vertex]), tree.states[vertex]};
      waiting.emplace_back(tree.branches[vertex], add_gate(graph, gate, test, true));
      waiting.emplace_back(tree.branches[vertex] + 1, add_gate(graph, gate, test, false));
      continue;
    }
    model::Factor factor;
    if (gate != kNoNode) factor.scope.push_back(gate);
    for (const Node parent : free) factor.scope.push_back(own(parent));
    if (seen == kUnobserved) factor.scope.push_back(own(given_.size() - 1));
    const auto size = std::size_t(cells) * (seen == kUnobserved ? tree.child_states : 1);
    factor.values.assign(gate == kNoNode ? size : 2 * size, 1);
    factor_.tree->tabulate(vertex, free, given_, seen, std::span(factor.values).last(size));
    if (factor.scope.empty()) return factor.values[0];
    graph.factors.push_back(std::move(factor));
  }
  return 1;
}

}  // namespace pgmkit::inference::exact
