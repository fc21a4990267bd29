#include "inference/exact/join_tree.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <limits>

#include "base/random.hpp"

namespace pgmkit::inference::exact {
namespace {

// A bucket's next pair is chosen among this many of its smallest tensors.
constexpr std::size_t kWindow = 10;
// An entry is written once and read twice, mostly outside the cache; a term is only computed.
constexpr double kEntryCost = 2;

template <class Visit>
void for_each_in_union(NodeSpan first, NodeSpan second, Visit visit) {
  auto a = first.begin(), b = second.begin();
  while (a != first.end() || b != second.end()) {
    const bool in_first = b == second.end() || (a != first.end() && *a <= *b);
    const bool in_second = a == first.end() || (b != second.end() && *b <= *a);
    visit(in_first ? *a : *b, in_first && in_second);
    a += in_first;
    b += in_second;
  }
}

}  // namespace

JoinTree::JoinTree(std::vector<double> states, std::vector<NodeSet> leaves)
    : states_(std::move(states)), holders_(states_.size()) {
  for (const NodeSet& scope : leaves) {
    for (const Node variable : scope) ++holders_[variable];
  }
  // The last bucket is for tensors that share nothing.
  std::vector<std::vector<Index>> buckets(states_.size() + 1);
  const auto place = [&](Index index) {
    const NodeSet& scope = joints_[index].scope;
    buckets[scope.empty() ? states_.size() : scope.front()].push_back(index);
  };
  joints_.reserve(2 * leaves.size());
  for (NodeSet& scope : leaves) {
    std::erase_if(scope, [&](Node variable) { return holders_[variable] == 1; });
    joints_.push_back({std::move(scope)});
    place(static_cast<Index>(joints_.size() - 1));
  }
  for (Node variable = 0; variable < states_.size(); ++variable) {
    if (!buckets[variable].empty()) place(join_bucket(buckets[variable]));
  }
  Index root = buckets.back().back();
  buckets.back().pop_back();
  for (const Index other : buckets.back()) root = join(root, other);
}

double JoinTree::cells(NodeSpan scope) const { return cells(scope, {}); }

double JoinTree::cells(NodeSpan first, NodeSpan second) const {
  double product = 1;
  for_each_in_union(first, second, [&](Node variable, bool) { product *= states_[variable]; });
  return product;
}

JoinTree::Index JoinTree::join(Index left, Index right) {
  scratch_.clear();
  for_each_in_union(joints_[left].scope, joints_[right].scope, [&](Node variable, bool in_both) {
    if ((holders_[variable] -= in_both) > 1) scratch_.push_back(variable);
  });
  joints_.push_back({scratch_, left, right});
  return static_cast<Index>(joints_.size() - 1);
}

JoinTree::Index JoinTree::join_bucket(std::vector<Index>& bucket) {
  const auto is_larger = [&](Index a, Index b) {
    const NodeSet &first = joints_[a].scope, &second = joints_[b].scope;
    const double difference = cells(first) - cells(second);
    return difference != 0 ? difference > 0 : std::tie(first, a) > std::tie(second, b);
  };
  if (bucket.size() > kWindow) std::ranges::sort(bucket, is_larger);
  while (bucket.size() > 1) {
    const std::size_t first = bucket.size() - std::min(bucket.size(), kWindow);
    double least = std::numeric_limits<double>::infinity();
    std::size_t left = first, right = first + 1;
    for (std::size_t b = first + 1; b < bucket.size(); ++b) {
      for (std::size_t a = first; a < b; ++a) {
        const double terms = cells(joints_[bucket[a]].scope, joints_[bucket[b]].scope);
        if (terms < least) std::tie(least, left, right) = std::tuple(terms, a, b);
      }
    }
    bucket[left] = join(bucket[left], bucket[right]);
    bucket.erase(bucket.begin() + static_cast<std::ptrdiff_t>(right));
    if (first == 0) continue;
    for (; left > first && is_larger(bucket[left], bucket[left - 1]); --left) {
      std::swap(bucket[left], bucket[left - 1]);
    }
    if (left > first) continue;
    // Those before the window are sorted, and may be a hub's thousands of children.
    const auto joined = bucket.begin() + static_cast<std::ptrdiff_t>(left);
    std::rotate(std::upper_bound(bucket.begin(), joined, *joined, is_larger), joined, joined + 1);
  }
  return bucket.front();
}

double JoinTree::cost(const Joint& joint) const {
  return cells(joints_[joint.left].scope, joints_[joint.right].scope) +
         kEntryCost * cells(joint.scope);
}

// Turns (stays * rises) * sinks into (stays * sinks) * rises, unless that multiplies the cost of
// the two steps by more than `tolerance`. Returns the change in cost.
double JoinTree::rotate(Index top, bool from_left, bool takes_left, double tolerance) {
  Joint& upper = joints_[top];
  Joint& lower = joints_[from_left ? upper.left : upper.right];
  if (lower.left == kNone) return 0;
  Index &sinks = from_left ? upper.right : upper.left,
        &rises = takes_left ? lower.left : lower.right;
  const NodeSet &stays = joints_[takes_left ? lower.right : lower.left].scope,
                &risen = joints_[rises].scope;
  scratch_.clear();
  double terms = 1;
  for_each_in_union(stays, joints_[sinks].scope, [&](Node variable, bool in_both) {
    terms *= states_[variable];
    if (!in_both || contains(risen, variable) || contains(upper.scope, variable)) {
      scratch_.push_back(variable);
    }
  });
  const double before = cost(lower) + cells(lower.scope, joints_[sinks].scope);
  const double after = terms + kEntryCost * cells(scratch_) + cells(scratch_, risen);
  if (after >= before * tolerance) return 0;
  std::swap(sinks, rises);
  lower.scope = scratch_;
  return after - before;
}

// Annealing over rotations (Kalachev, Panteleev & Yung 2021), for a time in proportion to the cost.
void JoinTree::improve(bool for_reuse, Worker worker) {
  // Annealing's effort and schedule are rules of thumb. They change speed and memory, not answers.
  constexpr double kMaxMoves = 1e6, kWarmest = 0.25;
  constexpr std::size_t kRounds = 16;
  const auto first = static_cast<Index>(joints_.size() / 2 + 1);
  double total = 0;
  for (Index index = first; index < joints_.size(); ++index) total += cost(joints_[index]);
  const double moves_per_cost = for_reuse ? 0.15 : 0.01;
  if (total * moves_per_cost < static_cast<double>(joints_.size())) return;

  std::vector<Joint> best = joints_;
  double least = total;
  Random random(0);
  for (std::size_t round = 1; round <= kRounds; ++round) {
    worker.checkpoint();
    std::vector<Index> costly;
    for (Index index = first; index < joints_.size(); ++index) {
      if (cost(joints_[index]) * 20 * first > total) costly.push_back(index);
    }
    const double warmth = kWarmest * static_cast<double>(kRounds - round) / kRounds;
    const double moves = std::min(kMaxMoves, least * moves_per_cost) / kRounds;
    for (double move = 0; move < moves; ++move) {
      const std::uint64_t bits = random.next();
      const double chance = random.uniform();
      total += rotate(costly[random.below(costly.size())], bits & 1, bits & 2,
                      1 + warmth * chance * chance / (1.1 - chance));
    }
    if (total < least) std::tie(least, best) = std::tie(total, joints_);
  }
  joints_ = std::move(best);
}

}  // namespace pgmkit::inference::exact
