#include "learn/score/better_scorer.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

namespace pgmkit::learn::score {
namespace {

class BetterScorer final : public LocalScorer {
 public:
  BetterScorer(std::unique_ptr<LocalScorer> first, std::unique_ptr<LocalScorer> second,
               std::vector<double> states, double max_cells, Worker worker)
      : first_(std::move(first)),
        second_(std::move(second)),
        states_(std::move(states)),
        max_cells_(max_cells),
        scratch_(worker.thread_count()) {}

  std::size_t node_count() const override { return first_->node_count(); }
  Work work_per_family() const override {
    return first_->work_per_family() + second_->work_per_family();
  }
  Work work_per_listed_family() const override {
    return first_->work_per_listed_family() + second_->work_per_listed_family();
  }
  bool is_approximate() const override {
    return first_->is_approximate() || second_->is_approximate();
  }

  double score(Node child, NodeSpan parents, Worker worker) override {
    const double first = first_->score(child, parents, worker);
    if (cells(child, parents) > max_cells_) return first;
    return std::max(first, second_->score(child, parents, worker));
  }

  // Each leaves out only additions that gain too little on its own score of the family, and so on
  // the better one. An addition that gains enough thus has its better score.
  Outcome score_neighbours(const NeighbourRequest& request, std::span<double> scores,
                           Worker worker) override {
    if (std::isinf(states_[request.child]))
      return first_->score_neighbours(request, scores, worker);
    auto& [ours, theirs, may_add] = scratch_[worker.index()];
    ours.assign(node_count(), kNoScore);
    theirs.assign(node_count(), kNoScore);
    const Outcome first = first_->score_neighbours(request, ours, worker);
    const Outcome second = score_tables(request, theirs, may_add, worker);
    const double present = std::max(first.score, second.score);
    for (Node node = 0; node < node_count(); ++node) {
      const double better = std::max(ours[node], theirs[node]);
      const bool is_known = request.may_add[node]
                                ? better >= present + request.min_gain
                                : request.with_removals && contains(request.parents, node);
      if (is_known) scores[node] = better;
    }
    return {present, first.work + second.work};
  }

 private:
  struct alignas(128) Scratch {
    std::vector<double> ours, theirs;
    std::vector<std::uint8_t> may_add;
  };

  double cells(Node child, NodeSpan parents) const {
    double product = states_[child];
    for (const Node parent : parents) product *= states_[parent];
    return product;
  }

  Outcome score_tables(NeighbourRequest request, std::span<double> scores,
                       std::vector<std::uint8_t>& may_add, Worker worker) {
    if (const double present = cells(request.child, request.parents); present <= max_cells_) {
      may_add.clear();
      for (Node node = 0; node < node_count(); ++node) {
        may_add.push_back(request.may_add[node] && present * states_[node] <= max_cells_);
      }
      request.may_add = may_add;
      return second_->score_neighbours(request, scores, worker);
    }
    Outcome outcome{kNoScore, 0};
    for (const Node parent : request.with_removals ? request.parents : NodeSpan()) {
      const NodeSet fewer = toggled(request.parents, parent);
      if (cells(request.child, fewer) > max_cells_) continue;
      scores[parent] = second_->score(request.child, fewer, worker);
      outcome.work += second_->work_per_family() * (fewer.size() + 1);
    }
    return outcome;
  }

  const std::unique_ptr<LocalScorer> first_, second_;
  const std::vector<double> states_;
  const double max_cells_;
  std::vector<Scratch> scratch_;
};

}  // namespace

std::unique_ptr<LocalScorer> make_better_scorer(std::unique_ptr<LocalScorer> first,
                                                std::unique_ptr<LocalScorer> second,
                                                std::vector<double> states, double max_cells,
                                                Worker worker) {
  return std::make_unique<BetterScorer>(std::move(first), std::move(second), std::move(states),
                                        max_cells, worker);
}

}  // namespace pgmkit::learn::score
