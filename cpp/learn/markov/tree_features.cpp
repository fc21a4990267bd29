#include "learn/markov/tree_features.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "local/tree/grower.hpp"

namespace pgmkit::learn::markov {
namespace {

Feature with(Feature feature, State state) {
  feature.insert(std::ranges::upper_bound(feature, state), state);
  return feature;
}

// The path, narrowed to the rows that pass or fail a test for the state.
Feature narrowed(const StateRows& rows, Feature path, State tested, bool passes) {
  const Node variable = rows.variable_of(tested);
  const auto is_its = [&](State state) { return rows.variable_of(state) == variable; };
  if (std::ranges::none_of(path, is_its)) {
    for (State state = rows.first_state(variable); state < rows.end_state(variable); ++state) {
      path = with(std::move(path), state);
    }
  }
  std::erase_if(path, [&](State state) { return is_its(state) && (state == tested) != passes; });
  return path;
}

// In a pair, a binary variable's other state would only shift an intercept.
void avoid_binary_references(const Sample& sample, Feature& pair) {
  for (State& state : pair) {
    const Node variable = sample.rows.variable_of(state);
    if (sample.rows.states_of(variable) == 2 && state == sample.references[variable]) {
      const State first = sample.rows.first_state(variable);
      state = state == first ? first + 1 : first;
    }
  }
}

// The weight of the rows on the path that have each of the child's states.
std::vector<double> counts_on(const Sample& sample, const Feature& path, Node child) {
  const StateRows& rows = sample.rows;
  std::vector<double> counts(rows.states_of(child));
  for (std::size_t block = 0; block < rows.block_count(); ++block) {
    const RowSet met = rows.meeting(path, block);
    for (State state = 0; state < counts.size() && !met.is_empty(); ++state) {
      (met & rows.in_state(rows.first_state(child) + state, block)).for_each([&](std::size_t row) {
        counts[state] += sample.weights[block * kernels::kTileRows + row];
      });
    }
  }
  return counts;
}

// The child's states whose shares differ between two branches. Of many states, a split moves few.
Feature states_moved(const Sample& sample, const Feature& one, const Feature& other, Node child) {
  const State first = sample.rows.first_state(child);
  if (sample.rows.states_of(child) == 2) return {first, first + 1};
  const auto these = counts_on(sample, one, child), those = counts_on(sample, other, child);
  const double here = std::accumulate(these.begin(), these.end(), 0.0);
  const double there = std::accumulate(those.begin(), those.end(), 0.0);
  const double luck = 2 * std::log(static_cast<double>(these.size()));
  Feature moved;
  for (State state = 0; state < these.size(); ++state) {
    const double share = (these[state] + those[state]) / (here + there);
    const double difference = these[state] / here - those[state] / there;
    if (difference * difference > luck * share * (1 - share) * (1 / here + 1 / there))
      moved += first + state;
  }
  return moved;
}

Features features_of(const Sample& sample, const local::tree::DecisionTree& tree, Node child,
                     std::size_t max_conditions) {
  const StateRows& rows = sample.rows;
  Features paths(tree.size()), features;
  const auto add = [&](const Feature& path, const Feature& states) {
    std::size_t conditions = 1;
    rows.for_each_condition(path, [&](Node, FeatureView) { ++conditions; });
    if (conditions > max_conditions) return;
    for (const State state : states) {
      features.push_back(with(path, state));
      if (conditions == 2) avoid_binary_references(sample, features.back());
    }
  };
  for (std::size_t vertex = 0; vertex < tree.size(); ++vertex) {
    if (tree.is_leaf(vertex)) continue;
    const State tested = rows.first_state(tree.variables[vertex]) + tree.states[vertex];
    const Feature& passed = paths[tree.branches[vertex]] =
        narrowed(rows, paths[vertex], tested, true);
    const Feature& failed = paths[tree.branches[vertex] + 1] =
        narrowed(rows, paths[vertex], tested, false);
    const Feature states = states_moved(sample, passed, failed, child);
    add(passed, states);
    add(failed, states);
    // A tree can only say that effects add up by repeating a test on many paths.
    add(Feature(1, tested), states);
  }
  return features;
}

}  // namespace

Features tree_features(const Sample& sample, const count::Table& table, Joinable joinable,
                       double split_penalty, std::size_t max_conditions, Worker worker) {
  const std::size_t variables = sample.rows.variable_count();
  const local::tree::TreeGrower grower(table, worker);
  std::vector<Features> by_child(variables);
  worker.for_each(variables, [&](std::size_t item, Worker own) {
    const auto child = static_cast<Node>(item);
    NodeSet allowed;
    for (Node other = 0; other < variables; ++other) {
      if (joinable[child * variables + other]) allowed.push_back(other);
    }
    local::tree::GrowthOptions options;
    // Each state beyond two gives a split about half a nat by chance, and a little spread.
    options.split_penalty = split_penalty + static_cast<double>(sample.rows.states_of(child)) - 2;
    if (sample.rows.states_of(child) < 2) return;
    const local::tree::DecisionTree tree = grower.grow(child, allowed, options, own);
    by_child[child] = features_of(sample, tree, child, max_conditions);
  });
  Features all;
  for (Features& some : by_child) std::ranges::move(some, std::back_inserter(all));
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

}  // namespace pgmkit::learn::markov
