#include "learn/independence/separation.hpp"

#include <algorithm>
#include <utility>

namespace pgmkit::learn::independence {
namespace {

// Of the sets of one size, those that came nearest to separating a pair get a confirmed test.
constexpr std::size_t kConfirmedSets = 2;

struct Separator {
  NodeSet members;
  double log_p;
};

// The smallest first, and among those the best.
std::vector<Separator> all_separators(CiTester& tester, const Conditioning& conditioning, Pair pair,
                                      Conditioning::Sizes sizes, NodeSpan known, Worker worker) {
  std::vector<Separator> found;
  const auto consider = [&](NodeSpan set, bool is_scan = true) {
    const std::optional<double> log_p =
        tester.evidence({pair.x, pair.y, set, false, tester.log_alpha(), is_scan}, worker);
    if (log_p && !tester.is_dependent(*log_p)) found.push_back({{set.begin(), set.end()}, *log_p});
    return true;
  };
  conditioning.for_each_set(pair, sizes, worker, consider);
  if (found.empty() && (!known.empty() || tester.needs_confirming())) consider(known, false);
  std::ranges::stable_sort(found, {}, [](const Separator& separator) {
    return std::pair(separator.members.size(), -separator.log_p);
  });
  return found;
}

Votes count_votes(CiTester& tester, Triple triple, std::span<const Separator> separators,
                  Worker worker) {
  Votes votes;
  for (const Separator& separator : separators) {
    const NodeSet& members = separator.members;
    const bool has_middle = contains(members, triple.middle);
    if (++(has_middle ? votes.with : votes.without) > 1) continue;
    NodeSet changed = members;
    if (std::erase(changed, triple.middle) == 0) changed.push_back(triple.middle);
    (has_middle ? votes.taken : votes.added) =
        tester.ask({triple.x, triple.y, changed}, worker).log_p;
  }
  return votes;
}

}  // namespace

void test_pairs(CiTester& tester, double* log_p, Worker worker) {
  const std::size_t nodes = tester.node_count();
  tester.for_each(nodes, worker, [&](std::size_t x, Worker own) {
    log_p[x * nodes + x] = 0;
    for (auto y = static_cast<Node>(x + 1); y < nodes; ++y) {
      log_p[x * nodes + y] = tester.ask({static_cast<Node>(x), y, {}, true}, own).log_p;
    }
  });
  for (std::size_t x = 0; x < nodes; ++x) {
    for (std::size_t y = 0; y < x; ++y) log_p[x * nodes + y] = log_p[y * nodes + x];
  }
}

void separate(CiTester& tester, const Conditioning& conditioning, std::span<const Pair> pairs,
              std::size_t order, double* log_p, Node* sets, bool* is_open, Worker worker) {
  tester.for_each(pairs.size(), worker, [&](std::size_t index, Worker own) {
    const Pair pair = pairs[index];
    std::optional<double> largest;
    std::vector<Separator> weakest;  // if they need confirming
    const auto separates = [&](NodeSpan set, bool is_scan) {
      const Question question{pair.x, pair.y, set, false, largest.value_or(kUntested), is_scan};
      const std::optional<double> found = tester.evidence(question, own);
      largest = std::max(largest, found);
      if (found && is_scan && tester.needs_confirming()) {
        const auto worse = [&](const Separator& other) { return other.log_p < *found; };
        weakest.insert(std::ranges::find_if(weakest, worse), {{set.begin(), set.end()}, *found});
        weakest.resize(std::min(weakest.size(), kConfirmedSets));
      }
      if (!largest || tester.is_dependent(*largest)) return false;
      std::ranges::copy(set, sets + index * order);
      weakest.clear();
      return true;
    };
    conditioning.for_each_set(pair, {order, order}, own,
                              [&](NodeSpan set) { return !separates(set, true); });
    for (const Separator& candidate : std::exchange(weakest, {})) {
      if (separates(candidate.members, false)) break;
    }
    log_p[index] = largest.value_or(kUntested);
    is_open[index] = largest.has_value();
  });
}

void find_substitutes(CiTester& tester, const Conditioning& conditioning,
                      std::span<const Pair> pairs, std::size_t order, const Node* ranks, Node* sets,
                      bool* has_one, Worker worker) {
  tester.for_each(pairs.size(), worker, [&](std::size_t index, Worker own) {
    const Pair pair = pairs[index];
    const auto is_common = [&](Node node) {
      return conditioning.may_be_joined(node, pair.x) && conditioning.may_be_joined(node, pair.y);
    };
    has_one[index] = false;
    std::size_t least = SIZE_MAX;
    conditioning.for_each_set(pair, {order, order}, own, [&](NodeSpan set) {
      if (!std::ranges::all_of(set, is_common)) return true;
      std::size_t rank = 0;
      for (const Node node : set) rank += ranks[node];
      if (rank >= least || tester.ask({pair.x, pair.y, set}, own).is_testable()) return true;
      least = rank;
      std::ranges::copy(set, sets + index * order);
      return has_one[index] = true;
    });
  });
}

void vote(CiTester& tester, const Conditioning& conditioning, std::span<const Triple> triples,
          const VoteOptions& vote_options, Votes* votes, Worker worker) {
  std::vector<std::size_t> starts;
  for (std::size_t index = 0; index < triples.size(); ++index) {
    const Triple& triple = triples[index];
    if (index == 0 || triple.x != triples[index - 1].x || triple.y != triples[index - 1].y) {
      starts.push_back(index);
    }
  }
  starts.push_back(triples.size());
  tester.for_each(starts.size() - 1, worker, [&](std::size_t group, Worker own) {
    const Pair pair{triples[starts[group]].x, triples[starts[group]].y};
    const Node* known = vote_options.known_sets + starts[group] * vote_options.width;
    const auto separators =
        all_separators(tester, conditioning, pair,
                       {0, vote_options.max_orders[starts[group]], vote_options.max_sets},
                       {known, std::find(known, known + vote_options.width, kNoNode)}, own);
    for (std::size_t index = starts[group]; index < starts[group + 1]; ++index) {
      votes[index] = count_votes(tester, triples[index], separators, own);
    }
  });
}

}  // namespace pgmkit::learn::independence
