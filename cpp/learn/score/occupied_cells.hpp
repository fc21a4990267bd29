// A family's occupied cells, in the two forms that scoring its additions needs.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <vector>

#include "count/extension_counter.hpp"
#include "kernels/kernels.hpp"

namespace pgmkit::learn::score {

template <class Count>
struct OccupiedCells {
  std::vector<const Count*> joint, parents;
  std::vector<std::uint32_t> states;  // the child's, in each of the joint cells
  std::vector<std::size_t> ends;      // of the joint cells of each parent cell
  // The cells that are not pure, for the kernel that bounds gains.
  std::vector<kernels::Stratum<Count>> strata;
  std::vector<kernels::StratumPart<Count>> parts;

  // A pure cell is one where the child takes a single state. It adds nothing to a likelihood.
  void list(const count::FamilyCounts<Count>& counts, std::uint32_t child_states, bool skip_pure) {
    joint.clear();
    parents.clear();
    states.clear();
    ends.clear();
    strata.clear();
    parts.clear();
    for (std::size_t cell = 0; cell < counts.parents.cell_count(); ++cell) {
      if (!counts.parents.is_occupied(cell)) continue;
      const std::size_t first = joint.size();
      for (std::uint32_t state = 0; state < child_states; ++state) {
        if (!counts.joint.is_occupied(cell * child_states + state)) continue;
        joint.push_back(counts.joint[cell * child_states + state]);
        states.push_back(state);
      }
      const bool is_pure = joint.size() == first + 1;
      if (skip_pure && is_pure) {
        joint.pop_back();
        states.pop_back();
        continue;
      }
      parents.push_back(counts.parents[cell]);
      ends.push_back(joint.size());
      if (is_pure) continue;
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

// Visits that table, or at least its occupied part: row(count), and cell(child's state, count).
template <class Count, class Row, class Cell>
void visit_extended(const OccupiedCells<Count>& cells, const count::PackedRows::Slots slots,
                    std::uint32_t states, Row&& row, Cell&& cell) {
  const auto split = [&](const Count* counts, const auto& unusual, auto&& visit) {
    Count usual = counts[0];
    for (const std::uint32_t slot : unusual) {
      const Count count = counts[slot];
      usual -= count;
      visit(count);
    }
    visit(usual);
  };
  const auto split_parts = [&](std::size_t first, std::size_t end, const auto& unusual) {
    for (std::size_t part = first; part < end; ++part) {
      const std::uint32_t state = cells.states[part];
      split(cells.joint[part], unusual, [&](Count count) { cell(state, count); });
    }
  };
  const auto split_all = [&](const auto& unusual) {
    for (const Count* totals : cells.parents) split(totals, unusual, row);
    split_parts(0, cells.joint.size(), unusual);
  };
  const auto slot = [&](std::uint32_t index) { return slots.first + index * slots.stride; };
  if (states == 2) return split_all(std::array{slot(0)});
  if (states == 3) return split_all(std::array{slot(0), slot(1)});
  if (states == 4) return split_all(std::array{slot(0), slot(1), slot(2)});
  // With more states, it pays to pass over those that a parent cell lacks.
  std::uint32_t occupied[count::kMaxOneByteStates];
  for (std::size_t index = 0, first = 0; index < cells.parents.size();
       first = cells.ends[index++]) {
    std::size_t found = 0;
    for (std::uint32_t state = 0; state + 1 < states; ++state) {
      occupied[found] = slot(state);
      found += cells.parents[index][slot(state)] > 0;
    }
    split(cells.parents[index], std::span(occupied, found), row);
    split_parts(first, cells.ends[index], std::span(occupied, found));
  }
}

}  // namespace pgmkit::learn::score
