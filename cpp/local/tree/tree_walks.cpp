#include "local/tree/tree_walks.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <stdexcept>

namespace pgmkit::local::tree {

std::vector<std::uint32_t> depth_first(const DecisionTree& tree) {
  std::vector<std::uint32_t> order, waiting{0};
  while (!waiting.empty()) {
    const std::uint32_t vertex = order.emplace_back(waiting.back());
    waiting.pop_back();
    if (tree.is_leaf(vertex)) continue;
    waiting.push_back(tree.branches[vertex] + 1);
    waiting.push_back(tree.branches[vertex]);
  }
  return order;
}

DecisionTree from_depth_first(std::span<const StateTest> tests, std::uint32_t child_states,
                              std::span<const double> leaf_counts) {
  const std::invalid_argument malformed("the tests and leaves do not make one tree");
  if (child_states == 0 || leaf_counts.size() != (tests.size() / 2 + 1) * child_states) {
    throw malformed;
  }
  const std::vector<double> zeros(child_states);
  DecisionTree tree = DecisionTree::stump(zeros);
  std::vector<std::uint32_t> waiting{0};
  for (const StateTest& test : tests) {
    if (waiting.empty() || leaf_counts.empty()) throw malformed;
    const std::size_t vertex = waiting.back();
    waiting.pop_back();
    if (test.variable == kNoNode) {
      std::copy_n(leaf_counts.begin(), child_states, &tree.counts[vertex * child_states]);
      leaf_counts = leaf_counts.subspan(child_states);
    } else {
      const std::uint32_t passing = tree.split(static_cast<std::uint32_t>(vertex), test, zeros);
      waiting.push_back(passing + 1);
      waiting.push_back(passing);
    }
  }
  if (!waiting.empty()) throw malformed;
  for (std::size_t vertex = tree.size(); vertex-- > 0;) {
    for (std::size_t state = 0; state < child_states && !tree.is_leaf(vertex); ++state) {
      const std::size_t below = std::size_t{tree.branches[vertex]} * child_states + state;
      tree.counts[vertex * child_states + state] =
          tree.counts[below] + tree.counts[below + child_states];
    }
  }
  return tree;
}

std::vector<double> log_shares(const DecisionTree& tree, std::span<const std::uint32_t> states) {
  enum class Stage { passing, failing, done };
  struct Visit {
    std::uint32_t vertex, open;  // the states of its variable that reach it
    Stage stage;
  };
  std::vector<double> shares(tree.size());
  std::vector<std::uint32_t> open(states.begin(), states.end());
  std::set<std::pair<Node, std::uint32_t>> excluded;
  std::vector<Visit> path;
  const auto enter = [&](std::uint32_t vertex, double share) {
    shares[vertex] = share;
    if (tree.is_leaf(vertex)) return;
    const Node variable = tree.variables[vertex];
    if (variable >= states.size() || tree.states[vertex] >= states[variable]) {
      throw std::invalid_argument("a test names no state of a parent");
    }
    if (open[variable] < 2 || !excluded.emplace(variable, tree.states[vertex]).second) {
      throw std::invalid_argument("a test is settled by those above it");
    }
    path.push_back({vertex, open[variable], Stage::passing});
  };
  for (enter(0, 0); !path.empty();) {
    const Visit visit = path.back();
    const Node variable = tree.variables[visit.vertex];
    if (visit.stage == Stage::done) {
      open[variable] = visit.open;
      excluded.erase({variable, tree.states[visit.vertex]});
      path.pop_back();
      continue;
    }
    const bool fails = visit.stage == Stage::failing;
    path.back().stage = fails ? Stage::done : Stage::failing;
    open[variable] = fails ? visit.open - 1 : 1;
    enter(tree.branches[visit.vertex] + fails,
          shares[visit.vertex] + std::log(static_cast<double>(open[variable]) / visit.open));
  }
  return shares;
}

}  // namespace pgmkit::local::tree
