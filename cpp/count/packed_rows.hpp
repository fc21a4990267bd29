// Each row of a table as one bit for each state of each column, ready to be added up.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/node.hpp"
#include "count/table.hpp"

namespace pgmkit::count {

// Slot 0 is set in every row, so that it counts the rows. A column's usual (most frequent) state
// has no slot: its count follows by subtraction. Columns with very many states have none at all.
class PackedRows {
 public:
  // Where a column's unusual states are: the k-th of them in slot first + k * stride.
  struct Slots {
    std::uint32_t first = 0, stride = 0;
    std::uint8_t usual_state = 0;

    std::size_t of_state(std::uint32_t state) const {
      return first + (state - (state > usual_state)) * stride;
    }
  };

  // Columns with equally many states lie side by side, so that loops can run across them.
  struct Group {
    std::uint32_t states, first_slot;
    std::vector<Node> columns;
  };

  PackedRows(const Table& table, Worker worker);

  static bool is_packed(std::uint32_t states, std::size_t rows) {
    return states <= 64 || (states <= kMaxOneByteStates && rows <= 1'000'000);
  }
  bool has(Node column) const { return slots_[column].first != 0; }
  bool has_every_column() const { return packed_columns_ == slots_.size(); }
  const Slots& slots(Node column) const { return slots_[column]; }
  const std::vector<Group>& groups() const { return groups_; }

  std::size_t slot_count() const { return slot_count_; }
  std::size_t units() const {
    return (slot_count_ + kernels::kUnitSlots - 1) / kernels::kUnitSlots;
  }
  // A block's rows are followed by a row of zeros, which pads lists of rows.
  const std::uint8_t* block(std::size_t index) const { return blocks_[index]; }

  // Brings these rows into the cache in the order of memory, which is far quicker than cell by
  // cell. They are really read, because processors drop prefetch hints when they are busy.
  void preload(std::size_t index, std::span<const std::uint16_t> rows) const {
    constexpr std::size_t kCachedBytes = 3'000'000, kLineBytes = 64;
    const std::size_t bytes = row_bytes();
    if (rows_ * bytes < kCachedBytes) return;
    const volatile std::uint8_t* first = block(index);
    for (const std::uint16_t row : rows) {
      for (std::size_t offset = 0; offset < bytes; offset += kLineBytes) {
        [[maybe_unused]] const std::uint8_t byte = first[row * bytes + offset];
      }
    }
  }

 private:
  std::vector<kernels::ColumnState> lay_out_slots(const Table& table);
  std::size_t row_bytes() const { return units() * kernels::kUnitBytes; }

  std::size_t rows_, slot_count_, packed_columns_ = 0;
  std::vector<Slots> slots_;
  std::vector<Group> groups_;
  std::unique_ptr<std::uint8_t[]> bits_;
  std::vector<std::uint8_t*> blocks_;
};

}  // namespace pgmkit::count
