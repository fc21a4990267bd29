#include "learn/independence/neighbourhoods.hpp"

#include <algorithm>

#include "learn/independence/conditioning.hpp"

namespace pgmkit::learn::independence {
namespace {

// MMPC conditions on only the first nodes that it admits, which bounds the work at a hub.
constexpr std::size_t kMaxConditioned = 12;
constexpr std::size_t kCandidatesInTask = 32;
// A candidate with less promise is all but sure to pass a test at the most lenient screened level.
constexpr float kMinPromise = 1.5;
constexpr double kMaxScreenedAlpha = 0.01;
constexpr std::size_t kPromisingAtOnce = 4, kMinScreenedNodes = 30;

struct Candidate {
  double log_p;
  Node node;

  auto operator<=>(const Candidate&) const = default;
};

std::vector<Candidate> all_but(Node target, std::size_t nodes) {
  std::vector<Candidate> candidates;
  for (Node node = 0; node < nodes; ++node) {
    if (node != target) candidates.push_back({-HUGE_VAL, node});
  }
  return candidates;
}

// Removes the most dependent candidate, if any is dependent.
Node take_strongest(std::vector<Candidate>& candidates, const CiTester& tester) {
  const auto best = std::ranges::min_element(candidates);
  if (best == candidates.end() || !tester.is_dependent(best->log_p)) return kNoNode;
  const Node node = best->node;
  candidates.erase(best);
  return node;
}

template <class Visit>
void subsets_up_to(NodeSpan pool, std::size_t most, NodeSet chosen, const Visit& visit) {
  const auto always = [](NodeSpan, Node) { return true; };
  for (std::size_t size = 0; size <= std::min(most, pool.size()); ++size) {
    if (!for_each_subset(pool, size, chosen, always, visit)) return;
  }
}

void shrink(NodeSet& blanket, CiTester& tester, Node target, Worker worker) {
  while (!blanket.empty()) {
    Candidate weakest{-HUGE_VAL, 0};
    for (const Node member : blanket) {
      const NodeSet others = toggled(blanket, member);
      const double log_p = tester.ask({target, member, others, true}, worker).log_p;
      weakest = std::max(weakest, {log_p, member});
    }
    if (tester.is_dependent(weakest.log_p)) return;
    std::erase(blanket, weakest.node);
  }
}

// The node outside the blanket that depends most on the target, if any does. With a screen, the
// candidates are tested a few at a time, the most promising first, until one is dependent.
Node next_member(CiTester& tester, Node target, NodeSpan blanket, Worker worker) {
  std::vector<Candidate> candidates = all_but(target, tester.node_count());
  const std::vector<float> promise = tester.test().promise(target, blanket, worker);
  std::erase_if(candidates, [&](const Candidate& candidate) {
    return contains(blanket, candidate.node) ||
           (!promise.empty() && promise[candidate.node] < kMinPromise);
  });
  const std::size_t step = promise.empty() ? candidates.size() : kPromisingAtOnce;
  if (!promise.empty()) {
    std::ranges::stable_sort(candidates, {}, [&](const Candidate& c) { return -promise[c.node]; });
  }
  for (std::size_t first = 0; first < candidates.size(); first += step) {
    const auto rest = std::span(candidates).subspan(first);
    const auto batch = rest.first(std::min(step, rest.size()));
    const std::size_t tasks = (batch.size() + kCandidatesInTask - 1) / kCandidatesInTask;
    worker.for_each(tasks, [&](std::size_t task, Worker own) {
      for (std::size_t index = task; index < batch.size(); index += tasks) {
        const Question question{target, batch[index].node, blanket, true, -HUGE_VAL, true};
        batch[index].log_p = tester.ask(question, own).log_p;
      }
    });
    std::ranges::sort(batch);
    for (const auto [log_p, node] : batch) {
      if (!tester.is_dependent(log_p)) break;
      if (!tester.needs_confirming()) return node;
      if (tester.is_dependent(tester.ask({target, node, blanket}, worker).log_p)) return node;
    }
  }
  return kNoNode;
}

NodeSet max_min_set(CiTester& tester, Node target, std::size_t max_order, Worker worker) {
  const auto weaken = [&](Candidate& candidate, NodeSpan given) {
    // A score will judge the pairs that are left, so no dependence needs confirming.
    const Question question{target, candidate.node, given, true, -HUGE_VAL, true};
    const auto log_p = tester.evidence(question, worker);
    candidate.log_p = std::max(candidate.log_p, log_p.value_or(-HUGE_VAL));
    return tester.is_dependent(candidate.log_p);
  };
  std::vector<Candidate> candidates = all_but(target, tester.node_count());
  const auto sift = [&](NodeSpan given) {
    for (Candidate& candidate : candidates) weaken(candidate, given);
    std::erase_if(candidates, [&](const Candidate& c) { return !tester.is_dependent(c.log_p); });
    return !candidates.empty();
  };
  sift({});
  NodeSet admitted;
  for (Node node; (node = take_strongest(candidates, tester)) != kNoNode;) {
    if (max_order > 0 && admitted.size() < kMaxConditioned) {
      subsets_up_to(admitted, max_order - 1, {node}, sift);
    }
    admitted.push_back(node);
  }
  // Each member has met the subsets of those before it, and now meets those with a later one.
  const NodeSpan pool = NodeSpan(admitted).first(std::min(admitted.size(), kMaxConditioned));
  NodeSet kept;
  for (std::size_t index = 0; index < admitted.size(); ++index) {
    Candidate member{-HUGE_VAL, admitted[index]};
    NodeSet others(pool.begin(), pool.begin() + std::min(index, pool.size()));
    for (std::size_t later = index + 1; max_order > 0 && later < pool.size(); ++later) {
      if (!tester.is_dependent(member.log_p)) break;
      subsets_up_to(others, max_order - 1, {pool[later]},
                    [&](NodeSpan given) { return weaken(member, given); });
      others.push_back(pool[later]);
    }
    if (tester.is_dependent(member.log_p)) kept.push_back(member.node);
  }
  std::ranges::sort(kept);
  return kept;
}

}  // namespace

std::vector<NodeSet> markov_blankets(CiTester& tester, NodeSpan targets, Worker worker) {
  const bool is_strict = !tester.is_dependent(std::log(kMaxScreenedAlpha) + 1e-9);
  if (is_strict && tester.node_count() >= kMinScreenedNodes) tester.test().prepare_screen(worker);
  std::vector<NodeSet> blankets(targets.size());
  tester.for_each(targets.size(), worker, [&](std::size_t index, Worker own) {
    NodeSet& blanket = blankets[index];
    for (Node node; (node = next_member(tester, targets[index], blanket, own)) != kNoNode;) {
      blanket = toggled(blanket, node);
    }
    shrink(blanket, tester, targets[index], own);
  });
  return blankets;
}

std::vector<NodeSet> parents_and_children(CiTester& tester, NodeSpan targets, std::size_t max_order,
                                          Worker worker) {
  std::vector<NodeSet> found(targets.size());
  tester.for_each(targets.size(), worker, [&](std::size_t index, Worker own) {
    found[index] = max_min_set(tester, targets[index], max_order, own);
  });
  return found;
}

}  // namespace pgmkit::learn::independence
