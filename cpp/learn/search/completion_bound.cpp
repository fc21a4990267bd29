#include "learn/search/completion_bound.hpp"

#include <algorithm>
#include <bit>

#include "base/random.hpp"

namespace pgmkit::learn::search {
namespace {

using Matrix = std::vector<std::vector<double>>;

// What it costs to forbid the cheaper direction of each pair: the loss that a cut between them
// hides from the bound.
Matrix conflicts(const std::vector<MaskList>& lists) {
  const std::size_t nodes = lists.size();
  Matrix loss(nodes, std::vector<double>(nodes));
  for (std::size_t child = 0; child < nodes; ++child) {
    for (std::size_t parent = 0; parent < nodes; ++parent) {
      const ScoredMask* without = lists[child].best_within(~bit(parent));
      loss[child][parent] = without ? lists[child].sets().front().score - without->score : 0;
    }
  }
  for (std::size_t first = 0; first < nodes; ++first) {
    for (std::size_t second = 0; second < first; ++second) {
      const auto [less, more] = std::minmax({loss[first][second], loss[second][first]});
      loss[first][second] = loss[second][first] = less + 0.1 * more;
    }
  }
  return loss;
}

// An order whose two halves have little conflict between them, by swaps from random starts.
std::vector<Node> bisect(const Matrix& conflict) {
  const std::size_t nodes = conflict.size(), half = nodes / 2;
  const auto cut = [&](const std::vector<Node>& order) {
    double sum = 0;
    for (std::size_t left = 0; left < half; ++left) {
      for (std::size_t right = half; right < nodes; ++right)
        sum += conflict[order[left]][order[right]];
    }
    return sum;
  };
  std::vector<Node> order(nodes), best;
  for (Node node = 0; node < nodes; ++node) order[node] = node;
  Random random(0);
  for (std::size_t start = 0; start <= nodes / 2; ++start) {
    random.shuffle(order);
    for (double now = cut(order), before = 2 * now + 1; now < before;) {
      before = now;
      for (std::size_t pair = 0; pair < half * (nodes - half); ++pair) {
        Node &left = order[pair % half], &right = order[half + pair / half];
        std::swap(left, right);
        if (const double swapped = cut(order); swapped < now) {
          now = swapped;
        } else {
          std::swap(left, right);
        }
      }
    }
    if (best.empty() || cut(order) < cut(best)) best = order;
  }
  return best;
}

// For each subset of the members that is placed, the best that the others can add.
std::vector<double> solve_half(const std::vector<MaskList>& lists, NodeSpan members,
                               Worker worker) {
  std::vector<double> best(bit(members.size()), score::kNoScore);
  best.back() = 0;
  for (Mask placed = best.size() - 1; placed-- > 0;) {
    if (placed % 256 == 0) worker.checkpoint();
    Mask allowed = ~Mask{0};
    const Mask waiting = ~placed & (best.size() - 1);
    for (Mask rest = waiting; rest != 0; rest &= rest - 1)
      allowed ^= bit(members[std::countr_zero(rest)]);
    for (Mask rest = waiting; rest != 0; rest &= rest - 1) {
      const double later = best[placed | (rest & -rest)];
      if (later == score::kNoScore) continue;
      const MaskList& list = lists[members[std::countr_zero(rest)]];
      if (const ScoredMask* choice = list.best_within(allowed, best[placed] - later)) {
        best[placed] = std::max(best[placed], choice->score + later);
      }
    }
  }
  return best;
}

}  // namespace

CompletionBound::CompletionBound(const std::vector<MaskList>& lists, Worker worker)
    : repack_((lists.size() + 7) / 8) {
  const std::vector<Node> order = bisect(conflicts(lists));
  const std::size_t half = order.size() / 2;
  for (std::size_t place = 0; place < order.size(); ++place) {
    const Node node = order[place];
    for (std::size_t byte = 0; byte < 256; ++byte) {
      if (byte & bit(node % 8))
        repack_[node / 8][byte] |= bit(place < half ? place : 32 + place - half);
    }
  }
  const NodeSpan members[] = {NodeSpan(order).first(half), NodeSpan(order).subspan(half)};
  worker.for_each(2, [&](std::size_t side, Worker member) {
    halves_[side] = solve_half(lists, members[side], member);
  });
}

}  // namespace pgmkit::learn::search
