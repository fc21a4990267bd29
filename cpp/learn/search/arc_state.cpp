#include "learn/search/arc_state.hpp"

#include <limits>

namespace pgmkit::learn::search {
namespace {

constexpr double kUnknownCeiling = std::numeric_limits<double>::infinity();

}  // namespace

std::vector<const score::Family*> families_of(const Graph& graph, score::FamilyCache& cache,
                                              Worker worker) {
  std::vector<const score::Family*> families(graph.size());
  worker.for_each(graph.size(), [&](std::size_t child, Worker member) {
    families[child] = cache.get(static_cast<Node>(child), graph[child], member);
  });
  return families;
}

ArcState::ArcState(score::FamilyCache& cache, const Graph& graph, Worker worker)
    : cache_(&cache),
      worker_(worker),
      ancestry_(graph),
      families_(families_of(graph, cache, worker)),
      addition_ceilings_(graph.size(), kUnknownCeiling),
      arc_ceilings_(addition_ceilings_),
      children_(graph.size()) {
  for (Node child = 0; child < graph.size(); ++child) {
    for (const Node parent : graph[child]) children_[parent].push_back(child);
  }
}

double ArcState::actual_gain(const ArcMove& move) const {
  const auto gain_of = [&](Node parent, Node child) {
    return cache_->toggle(*families_[child], parent, worker_)->score - families_[child]->score;
  };
  const bool turns = move.kind == ArcMove::Kind::reverse;
  return gain_of(move.parent, move.child) + (turns ? gain_of(move.child, move.parent) : 0);
}

ArcMove ArcState::oriented(const ArcMove& move, Worker worker) const {
  if (move.kind != ArcMove::Kind::add) return move;
  const ArcMove opposite{move.kind, move.child, move.parent,
                         families_[move.parent]->gains[move.child]};
  if (opposite.gain < move.gain - tolerance() || opposite.gain <= tolerance() ||
      !is_acyclic(opposite))
    return move;
  const auto prospect = [&](const ArcMove& addition) {
    const score::Family& before = *families_[addition.child];
    double best = 0;
    for (const score::Move& next : cache_->toggle(before, addition.parent, worker)->improving) {
      if (next.gain > before.gains[next.parent] + tolerance()) best = std::max(best, next.gain);
    }
    return best;
  };
  return prospect(opposite) > prospect(move) + tolerance() ? opposite : move;
}

void ArcState::apply(const ArcMove& move, Worker worker) {
  toggle(move.parent, move.child, worker);
  if (move.kind == ArcMove::Kind::reverse) toggle(move.child, move.parent, worker);
  cache_->trim(families_);
}

void ArcState::toggle(Node parent, Node child, Worker worker) {
  families_[child] = cache_->toggle(*families_[child], parent, worker);
  ancestry_.toggle(parent, child);
  if (std::erase(children_[parent], child) == 0) {
    children_[parent].push_back(child);
  } else {  // any addition may have become legal
    std::ranges::fill(addition_ceilings_, kUnknownCeiling);
  }
  addition_ceilings_[child] = arc_ceilings_[child] = kUnknownCeiling;
  for (const Node below : children_[child]) arc_ceilings_[below] = kUnknownCeiling;
}

std::optional<ArcMove> ArcState::propose(Random& random) const {
  const score::Family& family = *families_[random.below(node_count())];
  const std::uint64_t coins = random.next();
  ArcMove move;
  if (coins & 1 && !family.parents.empty()) {
    const std::size_t index = random.below(family.parents.size());
    move = {ArcMove::Kind::remove, family.parents[index], family.child,
            family.removal_gains[index]};
    if (coins & 2) move = reversal(move.parent, move.child, move.gain);
  } else {
    const auto parent = static_cast<Node>(random.below(node_count()));
    if (family.has(parent)) return std::nullopt;
    move = {ArcMove::Kind::add, parent, family.child, family.gains[parent]};
  }
  if (move.gain == score::kNoScore || !is_acyclic(move)) return std::nullopt;
  return move;
}

}  // namespace pgmkit::learn::search
