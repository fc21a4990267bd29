// Weighted training rows, and the place of each state among the logits.
#pragma once

#include <algorithm>

#include "learn/markov/state_rows.hpp"

namespace pgmkit::learn::markov {

using Slot = std::uint32_t;
inline constexpr Slot kNoSlot = static_cast<Slot>(-1);

// Variables whose logits are worked out together: eight binary ones, or as many others as fit one
// group, or one that fills several.
struct Panel {
  std::size_t first_group, groups;
  NodeSet variables;
  std::vector<std::uint32_t> widths;  // each variable's slots
  bool is_binary;
};

// A variable's most frequent state is its reference, whose logit is zero. Its other states have
// consecutive slots, and slot s is lane s % 8 of group s / 8.
struct Sample {
  // `row_weights` is empty, or has one entry a row.
  Sample(const std::vector<count::Column>& columns, std::size_t row_count,
         std::span<const double> row_weights, const kernels::Kernels& all_kernels, Worker worker);

  std::size_t slot_count() const { return groups * kernels::kGroupLanes; }

  // Calls visit(slot, sign) for the logits that a feature's weight moves through this condition.
  // To raise the reference and some others is to lower the rest.
  template <class Visit>
  void for_each_slot(Node variable, FeatureView some, Visit&& visit) const {
    if (!std::ranges::binary_search(some, references[variable])) {
      for (const State state : some) visit(slots[state], 1.0F);
      return;
    }
    for (State state = rows.first_state(variable); state < rows.end_state(variable); ++state) {
      if (!std::ranges::binary_search(some, state)) visit(slots[state], -1.0F);
    }
  }

  StateRows rows;
  const kernels::Kernels& kernels;
  const kernels::MarkovKernels& loops;
  std::vector<float> weights;     // zero in the padding
  std::vector<double> counts;     // by state
  std::vector<State> references;  // by variable
  std::vector<Slot> slots;        // by state; kNoSlot for a reference
  std::vector<Panel> panels;
  std::size_t groups = 0;
  std::vector<std::uint8_t> marks;  // by row, then group: a bit for each slot that the row is in
};

// Entry [x * variables + y] says whether x and y may share a feature. The diagonal is false.
using Joinable = std::span<const bool>;

}  // namespace pgmkit::learn::markov
