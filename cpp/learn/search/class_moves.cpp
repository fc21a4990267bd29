// Weighing the insertions, deletions and turns that an equivalence class allows.
#include <algorithm>
#include <utility>

#include "learn/search/class_state.hpp"

namespace pgmkit::learn::search {
namespace {

double removal_gain(const score::Family& family, Node parent) {
  return family.removal_gains[std::ranges::find(family.parents, parent) - family.parents.begin()];
}

}  // namespace

template <class Consider>
void ClassState::list_insertions(const double& floor, Consider consider) {
  const auto has_candidate = [](const score::Family& family, graph::PdagReach::Bits barred) {
    std::uint64_t any = 0;
    for (std::size_t word = 0; word < barred.size(); ++word) {
      any |= family.improving_bits[word] & ~barred[word];
    }
    return any != 0;
  };
  for (Node child = 0; child < choices_.size(); ++child) {
    for (const score::Family* family : choices_[child]) {
      if (family->best_gain <= floor || !has_candidate(*family, reach_.directed(child))) continue;
      const graph::PdagReach::Bits below = reach_.given(class_, child, family->parents);
      if (!has_candidate(*family, below)) continue;
      for (const auto& [tail, gain] : family->improving) {
        if (gain > floor && !graph::PdagReach::has(below, tail) && !family->has(tail)) {
          consider({nullptr, family, tail, gain});
        }
      }
    }
  }
}

template <class Consider>
void ClassState::list_deletions(Consider consider) const {
  for (const auto& choices : choices_) {
    for (const score::Family* family : choices) {
      for (std::size_t index = 0; index < family->parents.size(); ++index) {
        consider({family, nullptr, family->parents[index], family->removal_gains[index]});
      }
    }
  }
}

// The family of `tail` in a member where its arc from the child can be turned round.
const score::Family* ClassState::family_after_turn(const score::Family& gaining, Node tail) const {
  if (class_.neighbours(tail).empty()) return choices_[tail][0];
  NodeSet wanted = class_.parents(tail);
  for (const Node node : toggled(gaining.parents, gaining.child)) {
    if (std::ranges::binary_search(class_.neighbours(tail), node)) wanted = toggled(wanted, node);
  }
  for (const score::Family* family : choices_[tail]) {
    if (std::ranges::equal(family->parents, wanted)) return family;
  }
  return nullptr;
}

// A turn whose addition does not gain is no better than the deletion alone.
template <class Consider>
void ClassState::list_turns(const double& floor, Consider consider) {
  std::vector<double> best_removal(choices_.size(), score::kNoScore);
  for (Node node = 0; node < choices_.size(); ++node) {
    for (const score::Family* family : choices_[node]) {
      for (const double gain : family->removal_gains)
        best_removal[node] = std::max(best_removal[node], gain);
    }
  }
  for (Node child = 0; child < choices_.size(); ++child) {
    for (const score::Family* gaining : choices_[child]) {
      const auto try_turning = [&](Node tail, bool is_arc) {
        if (!gaining->improves_with(tail) || gaining->has(tail)) return;
        if (!is_arc && class_.is_adjacent_to_all(tail, gaining->parents)) return;  // the same class
        const score::Family* losing = family_after_turn(*gaining, tail);
        if (losing == nullptr) return;
        const double removal = removal_gain(*losing, child);
        if (removal + gaining->best_gain <= floor) return;
        const double gain =
            removal +
            std::ranges::lower_bound(gaining->improving, tail, {}, &score::Move::parent)->gain;
        if (gain > floor && !(is_arc && reach_.has_detour(class_, child, gaining->parents, tail))) {
          consider({losing, gaining, tail, gain});
        }
      };
      for (const Node tail : class_.children(child)) try_turning(tail, true);
      const NodeSet& neighbours = class_.neighbours(child);
      if (neighbours.size() < graph::kHubEdges) {
        for (const Node tail : neighbours) try_turning(tail, false);
        continue;
      }
      // A hub has a family for each neighbour, so each of these pairs must cost next to nothing.
      for (const auto& [tail, gain] : gaining->improving) {
        if (gain + best_removal[tail] > floor && std::ranges::binary_search(neighbours, tail))
          try_turning(tail, false);
      }
    }
  }
}

std::optional<ClassMove> ClassState::improve(Operator kind, Worker worker,
                                             std::pair<Node, Node> banned) {
  const double tolerance = cache_->tolerance();
  for (std::vector<ClassMove> refuted;;) {
    worker.checkpoint();
    std::optional<ClassMove> best;
    double floor = tolerance;
    const auto consider = [&](const ClassMove& move) {
      if (move.gain <= floor || std::ranges::find(refuted, move) != refuted.end()) return;
      if (banned == std::pair(move.tail, move.head()) ||
          banned == std::pair(move.head(), move.tail))
        return;
      best = move;
      floor = move.gain + tolerance;
    };
    if (kind == Operator::insert) list_insertions(floor, consider);
    if (kind == Operator::remove) list_deletions(consider);
    if (kind == Operator::turn) list_turns(floor, consider);
    if (!best || apply(*best, tolerance, worker)) return best;
    refuted.push_back(*best);
  }
}

std::optional<ClassMove> ClassState::cheapest_deletion(Node a, Node b) const {
  std::optional<ClassMove> best;
  for (const auto& [tail, head] : {std::pair(a, b), std::pair(b, a)}) {
    for (const score::Family* family : choices_[head]) {
      const double gain = family->has(tail) ? removal_gain(*family, tail) : score::kNoScore;
      if (gain > (best ? best->gain + cache_->tolerance() : score::kNoScore)) {
        best = {family, nullptr, tail, gain};
      }
    }
  }
  return best;
}

std::size_t ClassState::undecided_turns() const {
  std::size_t count = 0;
  for (Node node = 0; node < dag_.size(); ++node) {
    count += choices_[node].size() * class_.neighbours(node).size();
  }
  return count;
}

}  // namespace pgmkit::learn::search
