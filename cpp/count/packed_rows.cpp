#include "count/packed_rows.hpp"

#include <algorithm>
#include <map>

namespace pgmkit::count {

PackedRows::PackedRows(const Table& table, Worker worker)
    : rows_(table.rows()), slots_(table.column_count()) {
  const std::vector<kernels::ColumnState> states = lay_out_slots(table);
  slot_count_ = states.size();
  bits_.reset(new std::uint8_t[(rows_ + table.blocks().size()) * row_bytes()]);
  for (const Table::Block& block : table.blocks()) {
    blocks_.push_back(bits_.get() + (block.first + blocks_.size()) * row_bytes());
    std::fill_n(blocks_.back() + block.rows * row_bytes(), row_bytes(), 0);
  }

  constexpr std::size_t kTasksPerBlock = 8, kTaskRows = kernels::kCountedBlockRows / kTasksPerBlock;
  worker.for_each(blocks_.size() * kTasksPerBlock, [&](std::size_t task, Worker) {
    const Table::Block& block = table.blocks()[task / kTasksPerBlock];
    const std::size_t skipped = task % kTasksPerBlock * kTaskRows;
    if (skipped >= block.rows) return;
    std::uint8_t* packed = blocks_[task / kTasksPerBlock] + skipped * row_bytes();
    for (std::size_t slot = 0; slot < slot_count_;
         slot += kernels::kUnitSlots, packed += kernels::kUnitBytes) {
      table.kernels().pack_unit(&states[slot], std::min(kernels::kUnitSlots, slot_count_ - slot),
                                block.first + skipped, std::min(kTaskRows, block.rows - skipped),
                                packed, row_bytes());
    }
  });
}

std::vector<kernels::ColumnState> PackedRows::lay_out_slots(const Table& table) {
  std::map<std::uint32_t, std::vector<Node>> by_state_count;
  for (Node column = 0; column < table.column_count(); ++column) {
    const std::uint32_t states = table.column(column).states;
    if (is_packed(states, rows_)) by_state_count[states].push_back(column);
  }
  std::vector<kernels::ColumnState> states_by_slot(1, kernels::ColumnState{nullptr, 0, 0});
  for (const auto& [states, columns] : by_state_count) {
    auto first = static_cast<std::uint32_t>(states_by_slot.size());
    packed_columns_ += columns.size();
    groups_.push_back({states, first, columns});
    states_by_slot.resize(first + (states - 1) * columns.size());
    for (const Node column : columns) {
      const std::span<const double> counts = table.state_counts(column);
      const auto usual = std::max_element(counts.begin(), counts.end()) - counts.begin();
      slots_[column] = {first++, static_cast<std::uint32_t>(columns.size()),
                        static_cast<std::uint8_t>(usual)};
      for (std::uint32_t state = 0; state < states; ++state) {
        if (state == usual) continue;
        states_by_slot[slots_[column].of_state(state)] = {
            static_cast<const std::uint8_t*>(table.column(column).codes), 0,
            static_cast<std::uint8_t>(state)};
      }
    }
  }
  return states_by_slot;
}

}  // namespace pgmkit::count
