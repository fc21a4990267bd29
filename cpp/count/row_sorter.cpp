#include "count/row_sorter.hpp"

#include <algorithm>
#include <utility>

#include "kernels/kernels.hpp"

namespace pgmkit::count {

std::span<const RowSorter::Bucket> RowSorter::sort(std::span<const std::uint16_t> rows,
                                                   const std::uint16_t* cell_of_row,
                                                   std::size_t cell_count, std::uint16_t padding) {
  const std::size_t room =
      rows.size() + (std::min(cell_count, rows.size()) + 1) * kernels::kRowGroup;
  if (sorted_.size() < room) sorted_.resize(room);
  buckets_.clear();
  if (cell_count * 16 <= rows.size()) {
    sort_in_lanes<4>(rows, cell_of_row, cell_count, padding);
  } else {
    sort_in_lanes<1>(rows, cell_of_row, cell_count, padding);
  }
  return buckets_;
}

// Neighbouring rows often share a cell. With a cursor for each lane they need not wait in turn.
template <std::size_t Lanes>
void RowSorter::sort_in_lanes(std::span<const std::uint16_t> rows, const std::uint16_t* cell_of_row,
                              std::size_t cell_count, std::uint16_t padding) {
  cursors_.assign(cell_count * Lanes, 0);
  std::uint32_t* const cursors = cursors_.data();
  std::uint16_t* const sorted = sorted_.data();
  const auto for_each_row = [&](auto visit) {
    std::size_t index = 0;
    for (; index + Lanes <= rows.size(); index += Lanes) {
      for (std::size_t lane = 0; lane < Lanes; ++lane) {
        const std::uint16_t row = rows[index + lane];
        visit(row, cursors[cell_of_row[row] * Lanes + lane]);
      }
    }
    for (; index < rows.size(); ++index) {
      visit(rows[index], cursors[cell_of_row[rows[index]] * Lanes]);
    }
  };

  for_each_row([](std::uint16_t, std::uint32_t& size) { ++size; });
  std::uint32_t end = 0;
  for (std::uint32_t cell = 0; cell < cell_count; ++cell) {
    const std::uint32_t start = end;
    for (std::size_t lane = 0; lane < Lanes; ++lane) {
      end += std::exchange(cursors[cell * Lanes + lane], end);
    }
    if (end == start) continue;
    buckets_.push_back({cell, end - start, sorted + start});
    std::fill_n(sorted + end, kernels::kRowGroup + 1, padding);
    end = (end + kernels::kRowGroup - 1) / kernels::kRowGroup * kernels::kRowGroup;
  }
  for_each_row([&](std::uint16_t row, std::uint32_t& cursor) { sorted[cursor++] = row; });
}

}  // namespace pgmkit::count
