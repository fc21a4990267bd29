#include "learn/score/better_scorer.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace pgmkit::learn::score {
namespace {

class BetterScorer final : public LocalScorer {
 public:
  BetterScorer(std::unique_ptr<LocalScorer> first, std::unique_ptr<LocalScorer> second,
               NodeSpan children, Worker worker)
      : first_(std::move(first)),
        second_(std::move(second)),
        has_second_(node_count()),
        scratch_(worker.thread_count()) {
    for (const Node child : children) has_second_[child] = true;
  }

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
    if (!has_second_[child]) return first_->score(child, parents, worker);
    return std::max(first_->score(child, parents, worker), second_->score(child, parents, worker));
  }

  double bound_supersets(Node child, NodeSpan parents, Worker worker) override {
    if (!has_second_[child]) return first_->bound_supersets(child, parents, worker);
    return std::max(first_->bound_supersets(child, parents, worker),
                    second_->bound_supersets(child, parents, worker));
  }

  // Each leaves out only additions that gain too little on its own score of the family, and so on
  // the better one. An addition that gains enough thus has its better score.
  Outcome score_neighbours(const NeighbourRequest& request, std::span<double> scores,
                           Worker worker) override {
    if (!has_second_[request.child]) return first_->score_neighbours(request, scores, worker);
    auto& [ours, theirs] = scratch_[worker.index()];
    ours.assign(node_count(), kNoScore);
    theirs.assign(node_count(), kNoScore);
    const Outcome first = first_->score_neighbours(request, ours, worker);
    const Outcome second = second_->score_neighbours(request, theirs, worker);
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
  };

  const std::unique_ptr<LocalScorer> first_, second_;
  std::vector<bool> has_second_;  // by child
  std::vector<Scratch> scratch_;
};

}  // namespace

std::unique_ptr<LocalScorer> make_better_scorer(std::unique_ptr<LocalScorer> first,
                                                std::unique_ptr<LocalScorer> second,
                                                NodeSpan children, Worker worker) {
  return std::make_unique<BetterScorer>(std::move(first), std::move(second), children, worker);
}

}  // namespace pgmkit::learn::score
