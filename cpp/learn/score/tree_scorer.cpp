#include "learn/score/tree_scorer.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "learn/score/cell_term.hpp"
#include "local/tree/tree_walks.hpp"

namespace pgmkit::learn::score {
namespace {

// Enough for the parity of a few parents, whose contingency table is small.
constexpr double kBriefLookahead = 0.02;
// A screened test must gain this many times the log of the number on offer.
constexpr double kScreening = 1.5;

double weight_in(std::span<const double> counts) {
  return std::accumulate(counts.begin(), counts.end(), 0.0);
}

// `share` is the leaf's part of all the parents' configurations.
double score_of_leaf(std::span<const double> counts, const TableScore& score, double share) {
  constexpr double kMinShare = 1e-250;  // so that no prior underflows
  const double total = weight_in(counts), states = static_cast<double>(counts.size());
  const double prior = score.joint_prior(1 / std::max(share, kMinShare), states);
  double sum =
      prior == 0 ? -score.penalty(1, states) : -log_rising_factorial(prior * states, total);
  for (const double count : counts) {
    if (count <= 0) continue;
    sum += prior == 0 ? count * std::log(count / total) : log_rising_factorial(prior, count);
  }
  return sum;
}

// By how much BIC falls short of what the best of so many tests must gain.
double screening_margin(double tests, double parameters, double weight) {
  const double by_bic = parameters * std::log(std::max(weight, 1.0)) / 2;
  return std::max(0.0, kScreening * std::log(tests) - by_bic);
}

class TreeScorer final : public ParentChooser {
 public:
  explicit TreeScorer(TreeProblem problem) : problem_(std::move(problem)), node_of_(node_count()) {
    for (Node node = 0; node < node_count(); ++node) node_of_[problem_.column_of[node]] = node;
    for (const auto& fitter : problem_.fitters) {
      if (!fitter) continue;
      rows_ = fitter->table().rows();
      weight_ = std::max(weight_, fitter->table().total_weight());
    }
  }

  std::size_t node_count() const override { return problem_.column_of.size(); }
  Work work_per_family() const override { return 100'000 + 30 * rows_; }
  double chance_gain() const override {
    return screening_margin(static_cast<double>(node_count()), 1, weight_);
  }
  LocalScorer* surrogate() override { return problem_.surrogate.get(); }

  double score(Node child, NodeSpan parents, Worker worker) override {
    return choose(child, parents, Offer::family, worker).score;
  }

  Outcome score_neighbours(const NeighbourRequest& request, std::span<double> scores,
                           Worker worker) override {
    const auto& [child, parents, may_add, min_gain, with_removals] = request;
    NodeSet changes;
    for (Node node = 0; node < node_count(); ++node) {
      if (may_add[node] || (with_removals && contains(parents, node))) changes.push_back(node);
    }
    std::vector<Work> work(changes.size());
    worker.for_each(changes.size(), [&](std::size_t index, Worker member) {
      const Choice changed =
          choose(request.child, toggled(request.parents, changes[index]), Offer::family, member);
      scores[changes[index]] = changed.score;
      work[index] = changed.work;
    });
    const Choice own = choose(child, parents, Offer::family, worker);
    return {own.score, std::accumulate(work.begin(), work.end(), own.work)};
  }

  Choice choose(Node child, NodeSpan candidates, Offer offer, Worker worker) override {
    const TreeFitter* const fitter = problem_.fitters[problem_.fitter_of[child]].get();
    if (!fitter) return {{}, {}, 0, 1};
    NodeSet columns;
    for (const Node node : candidates) columns.push_back(problem_.column_of[node]);
    std::ranges::sort(columns);
    const auto [tree, work] = fitter->fit(problem_.column_of[child], columns, offer, worker);
    const std::vector<double> scores = fitter->scores_as_leaves(tree);
    Choice choice{{}, {}, problem_.gives_likelihood ? tree.log_likelihood() : tree.score, work};
    for (const Node column : tree.parents()) choice.parents.push_back(node_of_[column]);
    std::ranges::sort(choice.parents);

    // A poor test may hide good ones, so each is worth at least the mean of its subtree's.
    choice.worth.resize(choice.parents.size());
    std::vector<double> below = scores, tests(tree.size());
    for (std::size_t vertex = tree.size(); vertex-- > 0;) {
      if (tree.is_leaf(vertex)) continue;
      const std::uint32_t passing = tree.branches[vertex];
      below[vertex] = below[passing] + below[passing + 1];
      tests[vertex] = 1 + tests[passing] + tests[passing + 1];
      const auto place = std::ranges::lower_bound(choice.parents, node_of_[tree.variables[vertex]]);
      choice.worth[place - choice.parents.begin()] +=
          std::max(scores[passing] + scores[passing + 1] - scores[vertex],
                   (below[vertex] - scores[vertex]) / tests[vertex]);
    }
    return choice;
  }

 private:
  TreeProblem problem_;
  std::vector<Node> node_of_;
  std::size_t rows_ = 0;
  double weight_ = 0;
};

}  // namespace

TreeFitter::TreeFitter(count::Table table, TableScore score, Worker worker)
    : table_(std::move(table)), score_(score), grower_(table_, worker) {
  for (std::size_t column = 0; column < table_.column_count(); ++column) {
    states_.push_back(table_.column(column).states);
  }
}

TreeFitter::Fit TreeFitter::fit(Node child, NodeSpan parents, Offer offer, Worker worker) const {
  Fit found = grow(child, parents, offer, worker);
  // A parent whose tests were all pruned may still have steered the growth.
  for (std::size_t offered = offer == Offer::family ? parents.size() : SIZE_MAX;;) {
    const NodeSet tested = found.tree.parents();
    if (tested.empty() || tested.size() == offered) return found;
    const Work before = found.work;
    found = grow(child, tested, Offer::family, worker);
    found.work += before;
    offered = tested.size();
  }
}

TreeFitter::Fit TreeFitter::grow(Node child, NodeSpan parents, Offer offer, Worker worker) const {
  worker.checkpoint();
  const double parameters = states_[child] - 1;
  double tests = 1;
  for (const Node parent : parents) tests += states_[parent] == 2 ? 1 : states_[parent];
  local::tree::GrowthOptions options;
  options.lookahead = offer == Offer::thorough ? 1 : offer == Offer::family ? kBriefLookahead : 0;
  options.scans_parities = offer == Offer::thorough;
  // A tree has one more leaf than it has splits.
  double offset = options.split_penalty = score_.penalty(1, states_[child]);
  if (score_.kind != TableScore::Kind::likelihood) {
    // The grower takes a gain below its penalty as a sign to look ahead. The leaves refund it.
    offset = options.split_penalty = parameters;
    options.leaf_score = [&](std::span<const double> counts, double share) {
      return score_of_leaf(counts, score_, share) + offset;
    };
  }
  if (offer != Offer::family && offset > 0) {
    options.split_penalty += screening_margin(tests, parameters, table_.total_weight());
  }
  Fit found{grower_.grow(child, parents, options, worker), 0};
  found.tree.score -= offset;

  const local::tree::DecisionTree& tree = found.tree;
  const double passes = weight_in(tree.counts) / std::max(weight_in(tree.counts_at(0)), 1e-300);
  found.work = static_cast<Work>(50'000 + 40 * tests * static_cast<double>(tree.counts.size()) +
                                 passes * static_cast<double>(table_.rows()) * (2 + tests / 64));
  return found;
}

std::vector<double> TreeFitter::scores_as_leaves(const local::tree::DecisionTree& tree) const {
  std::vector<double> scores(tree.size());
  if (score_.kind == TableScore::Kind::bdeu) scores = local::tree::log_shares(tree, states_);
  for (std::size_t vertex = 0; vertex < tree.size(); ++vertex) {
    scores[vertex] = score_of_leaf(tree.counts_at(vertex), score_, std::exp(scores[vertex]));
  }
  return scores;
}

std::unique_ptr<ParentChooser> make_tree_scorer(TreeProblem problem) {
  return std::make_unique<TreeScorer>(std::move(problem));
}

}  // namespace pgmkit::learn::score
