// One level of a growing circuit: its nodes, and the values of earlier variables that reach each.
#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/node.hpp"

namespace pgmkit::learn::tractable {

// The values that reach a node form a box: any choice of one unexcluded state for each variable.
// Boxes are stored across the nodes, 64 to a word, so that one operation asks about them all.
struct Level {
  static constexpr std::uint32_t kNoSlot = static_cast<std::uint32_t>(-1);

  // An earlier variable that some node depends on. It has a slot for each state.
  struct Remembered {
    Node variable;
    std::uint32_t first_slot, states;
  };

  Node variable;
  std::uint32_t states;
  std::size_t node_count = 0;
  std::vector<std::uint64_t> present;   // a bit for each node; merged nodes leave holes
  std::vector<std::uint32_t> leaves;    // by node, the leaf of this variable's tree
  std::vector<std::uint32_t> children;  // [node * states + state], in the next level
  std::vector<Remembered> remembered;
  std::uint32_t slot_count = 0;
  std::vector<std::uint64_t> excluded;  // [word * slot_count + slot]: nodes that it cannot reach
  std::size_t first_open_word = 0;      // those before it have no holes

  Level(Node own, std::uint32_t state_count) : variable(own), states(state_count) {}

  std::size_t capacity() const { return leaves.size(); }
  std::uint64_t* slots_of_word(std::size_t word) { return excluded.data() + word * slot_count; }
  const std::uint64_t* slots_of_word(std::size_t word) const {
    return excluded.data() + word * slot_count;
  }
  std::uint32_t* children_of(std::size_t node) { return children.data() + node * states; }

  // A new node that every value reaches.
  std::uint32_t add_node();
  std::uint32_t copy_node(std::uint32_t node);
  // Removes `node`; what reached it now reaches `into`.
  void merge_node(std::uint32_t node, std::uint32_t into);

  // Excludes from `node` what is excluded from a node of a level whose slots come first here.
  void copy_box(std::uint32_t node, const Level& source, std::uint32_t source_node);
  void exclude(std::uint32_t node, std::uint32_t slot) {
    slots_of_word(node / 64)[slot] |= std::uint64_t{1} << node % 64;
  }

  // Returns the variable's first slot, which is made if need be.
  std::uint32_t remember(Node earlier, std::uint32_t state_count);
  // Drops the variables that no node depends on any more.
  void forget_unused();
};

template <class Use>
void for_each_bit(std::uint64_t bits, std::size_t word, Use&& use) {
  for (; bits != 0; bits &= bits - 1) {
    use(static_cast<std::uint32_t>(word * 64) + static_cast<std::uint32_t>(std::countr_zero(bits)));
  }
}

}  // namespace pgmkit::learn::tractable
