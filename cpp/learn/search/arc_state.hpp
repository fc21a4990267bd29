// A DAG that changes one arc at a time, and knows what each change would gain.
#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/random.hpp"
#include "graph/ancestry.hpp"
#include "learn/score/family_cache.hpp"

namespace pgmkit::learn::search {

struct ArcMove {
  enum class Kind { add, remove, reverse };

  Kind kind;
  Node parent, child;  // as they are before a reversal
  double gain;

  bool operator==(const ArcMove&) const = default;
};

class ArcState {
 public:
  // The cache must keep `gains`.
  ArcState(score::FamilyCache& cache, const Graph& graph, Worker worker);

  std::size_t node_count() const { return families_.size(); }
  const Graph& graph() const { return ancestry_.graph(); }
  std::span<const score::Family* const> families() const { return families_; }
  double tolerance() const { return cache_->tolerance(); }

  // An addition often scores the same in either direction. Then this picks the direction in which
  // it makes a further parent more valuable, which is the sign of a v-structure.
  ArcMove oriented(const ArcMove& move, Worker worker) const;

  void apply(const ArcMove& move, Worker worker);

  // A move drawn evenly from those on arcs or from those on other pairs; none if it is illegal.
  std::optional<ArcMove> propose(Random& random) const;

  // The legal move with the highest gain above `floor` among those that `accepts`.
  // Of moves that tie, the first wins.
  template <class Accepts>
  std::optional<ArcMove> best_move(double floor, Accepts accepts) const;

 private:
  template <class Accepts>
  std::optional<ArcMove> most_promising_move(double floor, Accepts accepts) const;
  double actual_gain(const ArcMove& move) const;
  ArcMove reversal(Node parent, Node child, double removal_gain) const {
    return {ArcMove::Kind::reverse, parent, child, removal_gain + families_[parent]->gains[child]};
  }
  bool is_acyclic(const ArcMove& move) const {
    if (move.kind == ArcMove::Kind::add) return ancestry_.can_add(move.parent, move.child);
    return move.kind == ArcMove::Kind::remove || ancestry_.can_reverse(move.parent, move.child);
  }
  void toggle(Node parent, Node child, Worker worker);

  score::FamilyCache* cache_;
  Worker worker_;
  graph::Ancestry ancestry_;
  std::vector<const score::Family*> families_;
  // By child, what no legal addition gains more than, and likewise no removal or reversal. They
  // spare a step in a wide graph from reading the families that it has not touched.
  mutable std::vector<double> addition_ceilings_, arc_ceilings_;
  Graph children_;
};

// A listed gain may have the rounding of an update, enough to make a circle of moves look uphill.
template <class Accepts>
std::optional<ArcMove> ArcState::best_move(double floor, Accepts accepts) const {
  for (std::vector<ArcMove> refuted;;) {
    std::optional<ArcMove> move = most_promising_move(floor, [&](const ArcMove& candidate) {
      return std::ranges::find(refuted, candidate) == refuted.end() && accepts(candidate);
    });
    if (!move) return move;
    refuted.push_back(*move);
    move->gain = actual_gain(*move);
    if (move->gain > floor) return move;
  }
}

template <class Accepts>
std::optional<ArcMove> ArcState::most_promising_move(double floor, Accepts accepts) const {
  std::optional<ArcMove> best;
  const auto consider = [&](const ArcMove& move) {
    if (move.gain > floor && is_acyclic(move) && accepts(move)) {
      best = move;
      floor = move.gain + tolerance();
    }
  };
  const auto consider_adding = [&](const score::Family& family, Node parent, double gain) {
    if (gain > floor && !family.has(parent)) {
      consider({ArcMove::Kind::add, parent, family.child, gain});
    }
  };
  for (Node child = 0; child < node_count(); ++child) {
    if (addition_ceilings_[child] <= floor) continue;
    const score::Family& family = *families_[child];
    if (family.best_gain <= floor) {
      addition_ceilings_[child] = family.best_gain;
      continue;
    }
    double ceiling = score::kNoScore;
    for (const auto [parent, gain] : family.improving) {
      if (gain > floor && (family.has(parent) || !ancestry_.can_add(parent, child))) continue;
      ceiling = std::max(ceiling, gain);
      consider_adding(family, parent, gain);
    }
    addition_ceilings_[child] = ceiling;
  }
  for (Node child = 0; child < node_count(); ++child) {
    if (arc_ceilings_[child] <= floor) continue;
    const score::Family* family = families_[child];
    double ceiling = score::kNoScore;
    for (std::size_t index = 0; index < family->parents.size(); ++index) {
      const Node parent = family->parents[index];
      const double gain = family->removal_gains[index];
      consider({ArcMove::Kind::remove, parent, family->child, gain});
      const ArcMove turn = reversal(parent, child, gain);
      consider(turn);
      ceiling = std::max({ceiling, gain, turn.gain});
    }
    arc_ceilings_[child] = ceiling;
  }
  for (const score::Family* family : families_) {
    if (floor >= tolerance()) break;
    if (family->best_gain <= floor) continue;
    for (Node parent = 0; parent < node_count(); ++parent) {
      consider_adding(*family, parent, family->gains[parent]);
    }
  }
  return best;
}

// Each node's family in the graph, scored in parallel.
std::vector<const score::Family*> families_of(const Graph& graph, score::FamilyCache& cache,
                                              Worker worker);

}  // namespace pgmkit::learn::search
