// The ordered diagram of a network of trees, kept exact while trees and the order change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "learn/tractable/level.hpp"
#include "local/tree/tree.hpp"

namespace pgmkit::learn::tractable {

struct Step {
  local::tree::StateTest test;
  bool passes;
};
// From a tree's root to one of its leaves, in any order.
using Path = std::span<const Step>;

// A test that a leaf could be split on, and what that gains before the circuit is paid for.
struct Offer {
  local::tree::StateTest test;
  double gain;
  std::uint64_t edges = 0;
};

// A node stands for a set of leaves that are still alive: no earlier value contradicts their paths.
// It has an edge for each state of its level's variable. Leaves are known by the caller's numbers.
class Circuit {
 public:
  // Of independent variables.
  Circuit(std::span<const std::uint32_t> states, NodeSpan order);

  std::uint64_t edges() const { return edges_; }
  std::size_t position(Node variable) const { return positions_[variable]; }
  Node variable_at(std::size_t position) const { return levels_[position].variable; }
  std::vector<Node> order() const;
  // Grows with the time spent so far, in rough nanoseconds.
  std::uint64_t work() const { return work_; }

  // Of the offers, which test earlier variables, the one that gains most at this penalty of an
  // edge. It must gain something and add at most `room` edges. Uses up `offers`.
  std::optional<Offer> best_offer(Node child, Path path, std::vector<Offer>& offers,
                                  double edge_penalty, std::uint64_t room);

  // The rows that pass go to `first_leaf`, and the others to the next.
  void split(Node child, Path path, local::tree::StateTest test, std::uint32_t first_leaf);

  // Makes the variable's tree a single leaf.
  void clear(Node child);

  // Exchanges the variables at this position and the next, which must not test the first.
  void exchange(std::size_t position);
  // How many edges that makes, before equal nodes are merged.
  std::uint64_t edges_to_exchange(std::size_t position) const {
    return levels_[position].node_count * levels_[position].states * levels_[position + 1].states;
  }

  // Until the next call, `restore` brings back the present state.
  void mark();
  void restore();

 private:
  // A slot that must be excluded, or must not, wherever a leaf is alive.
  struct Condition {
    std::uint32_t slot;
    std::uint64_t flip;
  };

  struct AliveWord {
    const std::uint64_t* excluded;
    std::uint64_t nodes, open;  // where the leaf is alive, and a variable undecided too
  };

  Level& edit(std::size_t position);
  void find_slots(std::size_t position, Path path);
  std::uint64_t alive_in(const Level& level, std::size_t word) const;
  void penalty_level(std::size_t position, std::vector<Offer>& offers);
  bool merge_twins(Level& level);

  std::vector<Level> levels_;
  std::vector<std::uint32_t> positions_;
  std::uint64_t edges_ = 0, work_ = 0;

  std::vector<Level> marked_levels_;
  std::vector<bool> is_edited_;  // by position; if so, marked_levels_ has the level as it was
  std::uint64_t marked_edges_ = 0;

  // Scratch.
  std::vector<const Level::Remembered*> slots_;  // by variable, in the level last looked at
  std::vector<Node> slotted_;
  std::vector<Condition> conditions_;
  std::vector<AliveWord> alive_;
  std::vector<std::uint32_t> twins_, next_twins_, table_;
};

}  // namespace pgmkit::learn::tractable
