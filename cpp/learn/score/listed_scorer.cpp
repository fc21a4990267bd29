#include "learn/score/listed_scorer.hpp"

#include <bit>
#include <cmath>
#include <utility>

#include "base/hash_table.hpp"
#include "base/random.hpp"
#include "learn/score/magnitude.hpp"

namespace pgmkit::learn::score {
namespace {

class CompleteListScorer final : public LocalScorer {
 public:
  CompleteListScorer(const ParentSets& sets, Worker worker) : sets_(sets), places_(sets.size()) {
    worker.for_each(sets.size(), [&](std::size_t child, Worker member) {
      places_[child].assign(std::bit_ceil(2 * sets[child].size() + 1), kFree);
      for (std::size_t index = 0; index < sets[child].size(); ++index) {
        if (index % 4096 == 0) member.checkpoint();
        place_of(static_cast<Node>(child), sets[child].parents(index)) = index;
      }
    });
  }

  std::size_t node_count() const override { return sets_.size(); }
  Work work_per_family() const override { return 100; }

  double score(Node child, NodeSpan parents, Worker) override {
    const std::size_t index = place_of(child, parents);
    return index == kFree ? kNoScore : sets_[child].score(index);
  }

  Outcome score_neighbours(const NeighbourRequest& request, std::span<double> scores,
                           Worker worker) override {
    return score_one_by_one(request, scores, worker);
  }

 private:
  static constexpr std::size_t kFree = static_cast<std::size_t>(-1);

  std::size_t& place_of(Node child, NodeSpan parents) {
    return probe(places_[child], scramble(hash_of_list(parents)), [&](std::size_t index) {
      return index == kFree || std::ranges::equal(sets_[child].parents(index), parents);
    });
  }

  const ParentSets& sets_;
  std::vector<std::vector<std::size_t>> places_;
};

class PrunedListScorer final : public LocalScorer {
 public:
  explicit PrunedListScorer(const ParentSets& sets) : sets_(sets) {
    // Well above what searches take for rounding, and well below any gain that matters.
    std::vector<double> lowest;
    for (const ParentSetList& list : sets) lowest.push_back(list.score(list.size() - 1));
    negligible_gain_ = 1e-10 * typical_magnitude(lowest);
  }

  std::size_t node_count() const override { return sets_.size(); }
  Work work_per_family() const override { return 100; }

  double score(Node child, NodeSpan parents, Worker) override {
    const std::size_t index = sets_[child].first_subset_of(parents);
    return index == sets_[child].size() ? kNoScore : standing_for(child, index, parents.size());
  }

  // One pass down the list: the first set that fits a neighbour is its best.
  Outcome score_neighbours(const NeighbourRequest& request, std::span<double> scores,
                           Worker) override {
    const ParentSetList& list = sets_[request.child];
    const std::size_t size = request.parents.size();
    std::vector<std::uint8_t> is_parent(node_count()),
        is_open(request.may_add.begin(), request.may_add.end());
    for (const Node parent : request.parents) is_parent[parent] = is_open[parent] = true;
    const auto stabilise = [&](Node node, std::size_t index) {
      if (!std::exchange(is_open[node], false)) return;
      scores[node] = standing_for(request.child, index, is_parent[node] ? size - 1 : size + 1);
    };
    Outcome outcome{kNoScore, 500 + 10 * node_count() + 8 * list.size()};
    for (std::size_t index = 0; index < list.size(); ++index) {
      std::size_t outsiders = 0;
      Node outsider = kNoNode;
      for (const Node node : list.parents(index)) {
        outsiders += !is_parent[node];
        outsider = is_parent[node] ? outsider : node;
      }
      if (outsiders == 1) stabilise(outsider, index);
      if (outsiders > 0) continue;
      for (const Node parent : request.parents) {
        if (!contains(list.parents(index), parent)) stabilise(parent, index);
      }
      if (outcome.score != kNoScore) continue;
      outcome.score = standing_for(request.child, index, size);
      for (Node node = 0; node < node_count(); ++node) {
        if (!is_parent[node]) stabilise(node, index);
      }
    }
    return outcome;
  }

 private:
  double standing_for(Node child, std::size_t index, std::size_t size) const {
    const auto idle = static_cast<double>(size - sets_[child].parents(index).size());
    return sets_[child].score(index) - negligible_gain_ * idle;
  }

  const ParentSets& sets_;
  double negligible_gain_;
};

}  // namespace

std::unique_ptr<LocalScorer> make_listed_scorer(const ParentSets& sets, bool are_pruned,
                                                Worker worker) {
  if (are_pruned) return std::make_unique<PrunedListScorer>(sets);
  return std::make_unique<CompleteListScorer>(sets, worker);
}

}  // namespace pgmkit::learn::score
