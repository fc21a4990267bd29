#include "count/partition.hpp"

#include <algorithm>
#include <bit>

#include "base/hash_table.hpp"

namespace pgmkit::count {

void Partition::assign(const Table& table, NodeSpan columns, Worker worker) {
  cell_of_row_.assign(table.rows(), 0);
  cell_count_ = 1;
  for (const Node column : columns) {
    worker.checkpoint();
    refine(*this, table.column(column));
  }
}

bool Partition::refine(const Partition& coarse, const Column& column) {
  const std::size_t rows = coarse.cell_of_row_.size();
  const std::uint32_t states = column.states;
  const std::uint64_t key_range = coarse.cell_count_ * states;
  cell_of_row_.resize(rows);
  const std::uint32_t* before = coarse.cell_of_row_.data();
  const bool is_grid = key_range <= 2 * rows + 256;
  column.visit([&](const auto* codes) {
    if (!is_grid) {
      return number_by_key(key_range, [&](std::size_t row) {
        return std::uint64_t{before[row]} * states + codes[row];
      });
    }
    std::uint32_t* after = cell_of_row_.data();
    for (std::size_t row = 0; row < rows; ++row) after[row] = before[row] * states + codes[row];
    cell_count_ = key_range;
  });
  return is_grid;
}

void Partition::drop_empty_cells() {
  number_by_key(cell_count_, [&](std::size_t row) { return std::uint64_t{cell_of_row_[row]}; });
}

// Numbers the distinct keys through an open-addressed hash table that is at most half full.
template <class KeyOfRow>
void Partition::number_by_key(std::uint64_t key_range, KeyOfRow key_of_row) {
  constexpr std::uint64_t kFree = ~std::uint64_t{0};
  const std::size_t rows = cell_of_row_.size();
  const std::size_t capacity = std::bit_ceil(2 * std::min<std::uint64_t>(rows, key_range) + 2);
  const int shift = 64 - std::countr_zero(capacity);
  slots_.assign(capacity, {kFree, 0});
  std::uint32_t cells = 0;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::uint64_t key = key_of_row(row);
    auto& slot = probe(slots_, key * kGoldenRatio >> shift,
                       [&](const auto& known) { return known.key == key || known.key == kFree; });
    if (slot.key == kFree) slot = {key, cells++};
    cell_of_row_[row] = slot.cell;
  }
  cell_count_ = cells;
}

}  // namespace pgmkit::count
