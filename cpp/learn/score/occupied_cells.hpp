// A family's occupied cells, in the two forms that scoring its additions needs.
#pragma once

#include <cmath>
#include <cstdint>
#include <vector>

#include "count/extension_counter.hpp"
#include "kernels/kernels.hpp"

namespace pgmkit::learn::score {

template <class Count>
struct OccupiedCells {
  std::vector<const Count*> joint, parents;
  // The same cells, for the kernel that bounds gains.
  std::vector<kernels::Stratum<Count>> strata;
  std::vector<kernels::StratumPart<Count>> parts;

  // A pure cell is one where the child takes a single state. It adds nothing to a likelihood.
  void list(const count::FamilyCounts<Count>& counts, std::uint32_t child_states, bool skip_pure) {
    joint.clear();
    parents.clear();
    strata.clear();
    parts.clear();
    for (std::size_t cell = 0; cell < counts.parents.cell_count(); ++cell) {
      if (!counts.parents.is_occupied(cell)) continue;
      const std::size_t first = joint.size();
      for (std::size_t part = cell * child_states; part < (cell + 1) * child_states; ++part) {
        if (counts.joint.is_occupied(part)) joint.push_back(counts.joint[part]);
      }
      if (skip_pure && joint.size() == first + 1) {
        joint.pop_back();
        continue;
      }
      parents.push_back(counts.parents[cell]);
      strata.push_back({parents.back(), joint.size() - first});
      for (std::size_t index = first; index < joint.size(); ++index) {
        const auto share =
            static_cast<float>(joint[index][0]) / static_cast<float>(parents.back()[0]);
        parts.push_back({joint[index], share, 1 / share});
      }
    }
  }
};

// The sum of term(count) over the table that splits each cell by one more column.
template <class Count, class Term>
auto sum_extended(const std::vector<const Count*>& cells, const count::PackedRows::Slots& slots,
                  std::uint32_t states, Term&& term) {
  std::int64_t sum = 0;
  if (states == 2) {
    for (const Count* counts : cells) {
      sum += term(counts[slots.first]) + term(counts[0] - counts[slots.first]);
    }
    return sum;
  }
  for (const Count* counts : cells) {
    Count usual = counts[0];
    for (std::size_t state = 1, slot = slots.first; state < states; ++state, slot += slots.stride) {
      sum += term(counts[slot]);
      usual -= counts[slot];
    }
    sum += term(usual);
  }
  return sum;
}

}  // namespace pgmkit::learn::score
