#include "learn/tractable/affinity.hpp"

#include <algorithm>
#include <set>

namespace pgmkit::learn::tractable {
namespace {

// High, so that the trees are small and hold little noise.
constexpr double kSurveyPenalty = 8;

}  // namespace

Affinity pairwise_affinity(const LeafCache& cache) {
  const Sample& sample = cache.sample();
  Affinity affinity(sample.size());
  for (Node child = 0; child < sample.size(); ++child) {
    std::vector<float> best(sample.size());
    for (const auto& [test, gain] : cache[child].candidates) {
      float& own = best[sample.tests(child).tests[test].variable];
      own = std::max(own, gain);
    }
    for (Node other = 0; other < sample.size(); ++other) {
      if (best[other] > 0) affinity.add(child, other, best[other]);
    }
  }
  return affinity;
}

Survey survey(const Sample& sample, Worker worker) {
  std::vector<local::tree::DecisionTree> trees(sample.size());
  const auto penalty_of = [&](Node child) {
    return kSurveyPenalty + surcharge(sample.table().state_counts(child));
  };
  worker.for_each(sample.size(), [&](std::size_t index, Worker own) {
    const auto child = static_cast<Node>(index);
    trees[child] = sample.grower().grow(
        child, sample.allowed_parents(child),
        {.split_penalty = penalty_of(child), .patience = 0, .scans_parities = true}, own);
  });

  Survey result{Affinity(sample.size()), std::vector<NodeSet>(sample.size())};
  std::vector<std::set<Node>> partners(sample.size());
  for (Node child = 0; child < sample.size(); ++child) {
    const local::tree::DecisionTree& tree = trees[child];
    const double penalty = penalty_of(child);
    std::vector<double> credits(tree.size());
    std::set<Node> group;
    for (std::size_t vertex = tree.size(); vertex-- > 0;) {
      if (tree.is_leaf(vertex)) continue;
      const std::uint32_t first = tree.branches[vertex];
      double gain = tree.log_likelihood_at(first) + tree.log_likelihood_at(first + 1) -
                    tree.log_likelihood_at(vertex);
      // A poor split that survived pruning shares in what it uncovers.
      if (gain < penalty) {
        gain = std::max(penalty, credits[first] + credits[first + 1]);
        group.insert(
            {child, tree.variables[vertex], tree.variables[first], tree.variables[first + 1]});
      }
      credits[vertex] = gain;
      result.affinity.add(child, tree.variables[vertex], gain - penalty / 2);
    }
    group.erase(kNoNode);
    for (const Node member : group) partners[member].insert(group.begin(), group.end());
  }
  for (Node child = 0; child < sample.size(); ++child) {
    for (const Node other : partners[child]) {
      if (sample.allows(other, child)) result.partners[child].push_back(other);
    }
  }
  return result;
}

}  // namespace pgmkit::learn::tractable
