#include "learn/averaging/walk.hpp"

#include <numeric>

namespace pgmkit::learn::averaging {

Walk::Walk(const Graph& start, score::FamilyCache& cache)
    : cache_(&cache),
      parents_(start.size()),
      children_(start.size()),
      places_(start.size()),
      merits_(start.size()),
      marks_(start.size()) {
  for (Node child = 0; child < start.size(); ++child) set_parents(child, start[child]);
}

double Walk::merit() const { return std::accumulate(merits_.begin(), merits_.end(), 0.0); }

void Walk::locate(std::span<const Candidates> candidates, Worker worker) {
  for (Node child = 0; child < parents_.size(); ++child) {
    const NodeSet& parents = parents_[child];
    places_[child] = candidates[child].find(parents);
    merits_[child] = places_[child] ? candidates[child].merit(*places_[child])
                                    : candidates[child].merit(
                                          parents, cache_->get(child, parents, worker)->score);
  }
}

void Walk::move_to(const Graph& graph, const MoveContext& move_context) {
  for (Node child = 0; child < graph.size(); ++child) set_parents(child, graph[child]);
  locate(move_context.candidates, move_context.worker);
}

void Walk::set_parents(Node child, const NodeSet& parents) {
  for (const Node parent : parents_[child]) {
    *std::ranges::find(children_[parent], child) = children_[parent].back();
    children_[parent].pop_back();
  }
  parents_[child] = parents;
  for (const Node parent : parents) children_[parent].push_back(child);
}

void Walk::choose(Node child, std::size_t place, const Candidates& candidates) {
  if (places_[child] == place) return;
  candidates.copy_set(place, chosen_);
  set_parents(child, chosen_);
  places_[child] = place;
  merits_[child] = candidates.merit(place);
}

void Walk::mark_descendants(Node node, std::uint8_t bit, NodeSpan closed) {
  std::size_t next = marked_.size();
  marks_[node] |= bit;
  for (marked_.push_back(node); next < marked_.size(); ++next) {
    for (const Node child : children_[marked_[next]]) {
      if (marks_[child] & bit || contains(closed, child)) continue;
      marks_[child] |= bit;
      marked_.push_back(child);
    }
  }
}

void Walk::clear_marks() {
  for (const Node node : marked_) marks_[node] = 0;
  marked_.clear();
}

const score::Family& Walk::family_of(Node child, Worker worker) {
  if (families_[child] == nullptr) families_[child] = cache_->get(child, parents_[child], worker);
  return *families_[child];
}

// Proposals are symmetric: a pair and a coin, which says whether to toggle the arc or reverse it.
void Walk::move_arcs(std::size_t proposals, const MoveContext& move_context) {
  const std::size_t nodes = parents_.size();
  families_.assign(nodes, nullptr);
  for (; proposals > 0; --proposals) {
    const auto child = static_cast<Node>(move_context.random.below(nodes));
    const std::size_t choice = move_context.random.below(2 * nodes);
    const auto parent = static_cast<Node>(choice / 2);
    const bool reverses = choice % 2 == 1;
    if (reverses && !contains(parents_[child], parent)) continue;
    double gain = family_of(child, move_context.worker).gains[parent];
    if (reverses) gain += family_of(parent, move_context.worker).gains[child];
    if (gain >= 0 || (gain > -40 && move_context.random.uniform() < std::exp(gain))) {
      try_toggles(parent, child, reverses, move_context);
    }
  }
}

// The move has passed the cold test. Tempering is a second one (delayed acceptance).
void Walk::try_toggles(Node parent, Node child, bool reverses, const MoveContext& move_context) {
  bool is_cyclic = false;
  if (reverses) {
    mark_descendants(parent, 1, {&child, 1});
    for (const Node other : parents_[child]) is_cyclic |= other != parent && marks_[other];
  } else if (!contains(parents_[child], parent)) {
    mark_descendants(child, 1, {});
    is_cyclic = marks_[parent];
  }
  clear_marks();
  if (is_cyclic) return;

  struct Change {
    Node child, toggles;
    NodeSet parents = {};
    std::optional<std::size_t> place = {};
    double merit = 0;
  };
  std::array<Change, 2> both = {{{child, parent}, {parent, child}}};
  const std::span changes(both.data(), reverses ? 2 : 1);
  double added_merit = 0;
  for (Change& change : changes) {
    const score::Family& family = *families_[change.child];
    const Candidates& candidates = move_context.candidates[change.child];
    change.parents = toggled(family.parents, change.toggles);
    change.place = candidates.find(change.parents);
    change.merit = change.place ? candidates.merit(*change.place)
                                : candidates.merit(change.parents,
                                                   family.score + family.gains[change.toggles]);
    added_merit += change.merit - merits_[change.child];
  }
  if (move_context.tempering > 0 &&
      move_context.random.uniform() >= std::exp(-move_context.tempering * added_merit))
    return;
  for (const Change& change : changes) {
    set_parents(change.child, change.parents);
    places_[change.child] = change.place;
    merits_[change.child] = change.merit;
    families_[change.child] = nullptr;
    excursions_ += !change.place;
  }
}

}  // namespace pgmkit::learn::averaging
