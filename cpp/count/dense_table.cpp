#include "count/dense_table.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace pgmkit::count {
namespace {

// Neighbouring rows often share a cell, and each addition to it would wait for the last. So a
// small table is kept in several interleaved copies, which take rows in turn.
constexpr std::size_t kCopies = 4;
constexpr std::size_t kMaxCellsToCopy = 1024;

template <class Cell>
void combine_codes(std::span<const Column> columns, std::span<const std::size_t> axes,
                   RowBlock block, Cell* cells) {
  std::fill_n(cells, block.size, 0);
  for (const std::size_t axis : axes) {
    const auto states = static_cast<Cell>(columns[axis].states);
    columns[axis].visit([=](const auto* codes) {
      for (std::size_t row = 0; row < block.size; ++row) {
        cells[row] = static_cast<Cell>(cells[row] * states + codes[block.first + row]);
      }
    });
  }
}

template <std::size_t Copies>
void tally(std::span<const Column> columns, const Axes& axes, std::size_t rows,
           const double* weights, double* totals, Worker worker) {
  std::array<std::uint32_t, kBlockRows> cells;
  for (std::size_t index = 0; index < block_count(rows); ++index) {
    worker.checkpoint();
    const RowBlock block = row_block(index, rows);
    locate_cells(columns, axes, block, cells.data());
    for (std::size_t row = 0; row < block.size; ++row) {
      totals[cells[row] * Copies + row % Copies] += weights ? weights[block.first + row] : 1.0;
    }
  }
}

}  // namespace

RowBlock row_block(std::size_t index, std::size_t rows) {
  const std::size_t first = index * kBlockRows;
  return {first, std::min(kBlockRows, rows - first)};
}

std::size_t cell_count(std::span<const Column> columns, std::span<const std::size_t> axes) {
  std::uint64_t cells = 1;
  for (const std::size_t axis : axes) {
    if (axis >= columns.size()) throw std::invalid_argument("an axis is not a column");
    cells *= columns[axis].states;
    if (cells > UINT32_MAX) throw std::invalid_argument("the table has too many cells");
  }
  return cells;
}

void locate_cells(std::span<const Column> columns, std::span<const std::size_t> axes,
                  RowBlock block, std::uint32_t* cells) {
  if (cell_count(columns, axes) > UINT16_MAX) return combine_codes(columns, axes, block, cells);
  // Every processor multiplies vectors of 16-bit numbers; not all can with 32 bits.
  std::array<std::uint16_t, kBlockRows> narrow;
  combine_codes(columns, axes, block, narrow.data());
  std::copy_n(narrow.data(), block.size, cells);
}

void count_dense_table(std::span<const Column> columns, const Axes& axes, std::size_t rows,
                       const double* weights, std::span<double> counts, Worker worker) {
  std::ranges::fill(counts, 0.0);
  if (counts.size() > kMaxCellsToCopy) {
    return tally<1>(columns, axes, rows, weights, counts.data(), worker);
  }
  std::vector<double> copies(counts.size() * kCopies);
  tally<kCopies>(columns, axes, rows, weights, copies.data(), worker);
  for (std::size_t slot = 0; slot < copies.size(); ++slot) counts[slot / kCopies] += copies[slot];
}

}  // namespace pgmkit::count
