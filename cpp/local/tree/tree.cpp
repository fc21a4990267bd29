#include "local/tree/tree.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pgmkit::local::tree {

DecisionTree DecisionTree::stump(std::span<const double> child_counts) {
  return {{kNoNode},
          {0},
          {0},
          static_cast<std::uint32_t>(child_counts.size()),
          {child_counts.begin(), child_counts.end()}};
}

std::uint32_t DecisionTree::split(std::uint32_t leaf, StateTest test,
                                  std::span<const double> passing) {
  const std::size_t first = size();
  variables[leaf] = test.variable;
  states[leaf] = test.state;
  branches[leaf] = static_cast<std::uint32_t>(first);
  variables.resize(first + 2, kNoNode);
  states.resize(first + 2);
  branches.resize(first + 2);
  counts.resize((first + 2) * child_states);
  for (std::size_t state = 0; state < child_states; ++state) {
    counts[first * child_states + state] = passing[state];
    counts[(first + 1) * child_states + state] = counts_at(leaf)[state] - passing[state];
  }
  return branches[leaf];
}

NodeSet DecisionTree::parents() const {
  NodeSet tested = variables;
  std::erase(tested, kNoNode);
  std::sort(tested.begin(), tested.end());
  tested.erase(std::unique(tested.begin(), tested.end()), tested.end());
  return tested;
}

double DecisionTree::log_likelihood_at(std::size_t vertex) const {
  const std::span<const double> own = counts_at(vertex);
  const double total = std::accumulate(own.begin(), own.end(), 0.0);
  double sum = 0;
  for (const double count : own) {
    if (count > 0) sum += count * std::log(count / total);
  }
  return sum;
}

double DecisionTree::log_likelihood() const {
  double sum = 0;
  for (std::size_t vertex = 0; vertex < size(); ++vertex) {
    if (is_leaf(vertex)) sum += log_likelihood_at(vertex);
  }
  return sum;
}

DecisionTree DecisionTree::pruned(std::vector<double>& scores, double penalty,
                                  double tolerance) const {
  std::vector<bool> is_kept(size());
  for (std::size_t vertex = size(); vertex-- > 0;) {
    if (is_leaf(vertex)) continue;
    const double below = scores[branches[vertex]] + scores[branches[vertex] + 1];
    is_kept[vertex] = below - scores[vertex] > penalty + tolerance;
    if (is_kept[vertex]) scores[vertex] = below - penalty;
  }
  DecisionTree result = stump(counts_at(0));
  std::vector<std::uint32_t> sources = {0};
  for (std::uint32_t vertex = 0; vertex < sources.size(); ++vertex) {
    const std::uint32_t source = sources[vertex], first = branches[source];
    if (!is_kept[source]) continue;
    result.split(vertex, {variables[source], states[source]}, counts_at(first));
    sources.insert(sources.end(), {first, first + 1});
  }
  return result;
}

std::vector<double> DecisionTree::shrunk_probabilities(double strength) const {
  // Deep chains of pure vertices would otherwise shrink a state's probability to zero.
  constexpr double kMinProbability = 1e-100;
  std::vector<double> probabilities(counts.size());
  const auto shrink = [&](std::size_t vertex, const double* toward, double rows) {
    const std::span<const double> own = counts_at(vertex);
    const double total = std::accumulate(own.begin(), own.end(), rows);
    for (std::size_t state = 0; state < child_states; ++state) {
      probabilities[vertex * child_states + state] =
          std::max((own[state] + rows * toward[state]) / total, kMinProbability);
    }
  };
  shrink(0, std::vector<double>(child_states, 1.0 / child_states).data(), 1);
  for (std::size_t vertex = 0; vertex < size(); ++vertex) {
    if (is_leaf(vertex)) continue;
    shrink(branches[vertex], &probabilities[vertex * child_states], strength);
    shrink(branches[vertex] + 1, &probabilities[vertex * child_states], strength);
  }
  return probabilities;
}

}  // namespace pgmkit::local::tree
