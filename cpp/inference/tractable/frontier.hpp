// The nodes of one level that some values of the earlier variables reach, with their weights.
#pragma once

#include <vector>

#include "inference/tractable/decision_diagram.hpp"

namespace pgmkit::inference::tractable {

template <class Number>
struct Reached {
  std::uint32_t node;
  Number weight;
};

template <class Number>
using Frontier = std::vector<Reached<Number>>;

// Moves frontiers down, in time that depends on their size and not on the level's.
class FrontierMover {
 public:
  static constexpr std::uint32_t kAnyState = UINT32_MAX;

  FrontierMover(const DecisionDiagram& diagram, Worker worker)
      : diagram_(diagram), worker_(worker), places_(diagram.widest) {}

  // Follows the edges of one state or of any, each of which has weigh(level, node, state).
  template <class Number, class Weigh>
  Frontier<Number> advance(const Frontier<Number>& frontier, std::size_t index, std::uint32_t only,
                           Weigh weigh) {
    const Level& level = diagram_.levels[index];
    const std::uint32_t first = only == kAnyState ? 0 : only;
    const std::uint32_t end = only == kAnyState ? level.states : only + 1;
    const std::size_t edges = frontier.size() * (end - first);
    Frontier<Number> next;
    next.reserve(std::min(edges, diagram_.width(index + 1)));
    for (const auto& [node, arriving] : frontier) {
      for (std::uint32_t state = first; state < end; ++state) {
        const Number weight = arriving * weigh(index, node, state);
        if (!(Number(0.0) < weight)) continue;
        const std::uint32_t child = level.child(node, state);
        // A stale place points past the end or at another node, so none need be cleared.
        if (std::uint32_t& place = places_[child];
            place < next.size() && next[place].node == child) {
          next[place].weight = next[place].weight + weight;
        } else {
          place = static_cast<std::uint32_t>(next.size());
          next.push_back({child, weight});
        }
      }
    }
    if ((steps_ += edges + kStepsPerMove) >= next_checkpoint_) {
      next_checkpoint_ = steps_ + kStepsPerCheckpoint;
      worker_.checkpoint();
    }
    return next;
  }

  // The work so far, in edges.
  std::size_t steps() const { return steps_; }

 private:
  static constexpr std::size_t kStepsPerMove = 8, kStepsPerCheckpoint = 1 << 18;

  const DecisionDiagram& diagram_;
  Worker worker_;
  std::vector<std::uint32_t> places_;  // by node, where it is in the frontier being built
  std::size_t steps_ = 0, next_checkpoint_ = kStepsPerCheckpoint;
};

}  // namespace pgmkit::inference::tractable
