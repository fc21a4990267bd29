#include "learn/markov/sample.hpp"

#include <algorithm>

namespace pgmkit::learn::markov {
namespace {

void add_panels(Sample& sample, bool are_binary) {
  const StateRows& rows = sample.rows;
  std::size_t next = sample.slot_count();
  for (Node variable = 0; variable < rows.variable_count(); ++variable) {
    const std::size_t width = rows.states_of(variable) - 1;
    if (width == 0 || (width == 1) != are_binary) continue;
    if (next + width > sample.slot_count()) {
      next = sample.slot_count();
      const std::size_t groups = (width + kernels::kGroupLanes - 1) / kernels::kGroupLanes;
      sample.panels.push_back({sample.groups, groups, {}, {}, are_binary});
      sample.groups += groups;
    }
    sample.panels.back().variables.push_back(variable);
    sample.panels.back().widths.push_back(static_cast<std::uint32_t>(width));
    for (State state = rows.first_state(variable); state < rows.end_state(variable); ++state) {
      if (state != sample.references[variable]) sample.slots[state] = static_cast<Slot>(next++);
    }
  }
}

}  // namespace

Sample::Sample(const std::vector<count::Column>& columns, std::size_t row_count,
               std::span<const double> row_weights, const kernels::Kernels& all_kernels,
               Worker worker)
    : rows(columns, row_count, all_kernels, worker),
      kernels(all_kernels),
      loops(*all_kernels.markov),
      weights(rows.block_count() * kernels::kTileRows),
      counts(rows.state_count()),
      references(columns.size()),
      slots(rows.state_count(), kNoSlot) {
  for (std::size_t row = 0; row < row_count; ++row) {
    weights[row] = row_weights.empty() ? 1 : static_cast<float>(row_weights[row]);
  }
  worker.for_each(columns.size(), [&](std::size_t item, Worker) {
    const auto variable = static_cast<Node>(item);
    State& reference = references[variable] = rows.first_state(variable);
    for (State state = reference; state < rows.end_state(variable); ++state) {
      double count = 0;
      for (std::size_t block = 0; block < rows.block_count(); ++block) {
        rows.in_state(state, block).for_each([&](std::size_t row) {
          count += weights[block * kernels::kTileRows + row];
        });
      }
      counts[state] = count;
      if (count > counts[reference]) reference = state;
    }
  });
  add_panels(*this, true);
  add_panels(*this, false);
  marks.resize(weights.size() * groups);
  worker.for_each(rows.block_count(), [&](std::size_t block, Worker) {
    for (State state = 0; state < rows.state_count(); ++state) {
      const Slot slot = slots[state];
      if (slot == kNoSlot) continue;
      std::uint8_t* const first =
          &marks[block * kernels::kTileRows * groups + slot / kernels::kGroupLanes];
      const auto bit = static_cast<std::uint8_t>(1U << slot % kernels::kGroupLanes);
      rows.in_state(state, block).for_each([&](std::size_t row) { first[row * groups] |= bit; });
    }
  });
}

}  // namespace pgmkit::learn::markov
