#include "learn/score/objective.hpp"

#include <algorithm>

namespace pgmkit::learn::score {

Objective::Objective(LocalScorer& scorer, Constraints constraints, StructurePrior prior,
                     Worker worker)
    : scorer_(scorer),
      node_count_(scorer.node_count()),
      constraints_(std::move(constraints)),
      prior_(std::move(prior)),
      may_add_(worker.thread_count()) {
  prior_.by_arc.resize(node_count_);
  for (const auto& terms : prior_.by_arc) {
    max_by_arc_.push_back(0);
    for (const auto& [parent, term] : terms) max_by_arc_.back() += std::max(term, 0.0);
  }
  max_by_size_.assign(node_count_ + 1, kNoScore);
  for (std::size_t count = node_count_; count-- > 0;) {
    size_can_reward_ |= max_by_size_[count + 1] > size_prior(count);
    max_by_size_[count] = std::max(max_by_size_[count + 1], size_prior(count));
  }
}

double Objective::max_log_prior(Node child, std::size_t parent_count) const {
  return max_by_size_[parent_count] + max_by_arc_[child];
}

double Objective::score(Node child, NodeSpan parents, Worker worker) const {
  return scorer_.score(child, parents, worker) + log_prior(child, parents);
}

double Objective::log_prior(Node child, NodeSpan parents) const {
  double sum = size_prior(parents.size());
  for (const auto& [parent, term] : prior_.by_arc[child]) {
    if (contains(parents, parent)) sum += term;
  }
  return sum;
}

LocalScorer::Outcome Objective::score_moves(Node child, NodeSpan parents, double min_gain,
                                            std::span<double> gains, Worker worker) const {
  std::vector<std::uint8_t>& may_add = may_add_[worker.index()];
  may_add.assign(node_count_, has_room(child, parents));
  if (has_room(child, parents) && !constraints_.allowed.empty()) {
    std::copy_n(&constraints_.allowed[child * node_count_], node_count_, may_add.begin());
  }
  may_add[child] = false;
  for (const Node parent : parents) may_add[parent] = false;

  const double for_one_more = size_prior(parents.size() + 1) - size_prior(parents.size());
  double best_arc_term = 0;
  for (const auto& [parent, term] : prior_.by_arc[child]) {
    best_arc_term = std::max(best_arc_term, term);
  }
  std::fill(gains.begin(), gains.end(), kNoScore);
  LocalScorer::Outcome outcome = scorer_.score_neighbours(
      {child, parents, may_add, min_gain - for_one_more - best_arc_term}, gains, worker);
  if (outcome.score == kNoScore) {
    std::fill(gains.begin(), gains.end(), kNoScore);
    return outcome;
  }

  for (double& gain : gains) gain = gain - outcome.score + for_one_more;
  for (const Node parent : parents) {
    gains[parent] += size_prior(parents.size() - 1) - size_prior(parents.size()) - for_one_more;
  }
  for (const auto& [parent, term] : prior_.by_arc[child]) {
    gains[parent] += contains(parents, parent) ? -term : term;
  }
  for (const Node parent : constraints_.required[child]) gains[parent] = kNoScore;
  outcome.score += log_prior(child, parents);
  return outcome;
}

}  // namespace pgmkit::learn::score
