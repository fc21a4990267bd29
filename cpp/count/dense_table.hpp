// Full tables over a few columns, with a cell for every combination of their states.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/run.hpp"
#include "count/column.hpp"

namespace pgmkit::count {

// Rows are handled this many at a time, so that their cell numbers stay in the first-level cache.
// Each block of sampled rows has its own random stream, so a change here changes every sample.
// It is not inline, or the linker would merge it with the constant in kernels.hpp.
constexpr std::size_t kBlockRows = 2048;

struct RowBlock {
  std::size_t first, size;
};

constexpr std::size_t block_count(std::size_t rows) { return (rows + kBlockRows - 1) / kBlockRows; }
RowBlock row_block(std::size_t index, std::size_t rows);

// The columns that index a table, the last varying fastest. Tables have fewer than 2^32 cells.
using Axes = std::vector<std::size_t>;

// Throws std::invalid_argument if an axis is not a column, or there are too many cells.
std::size_t cell_count(std::span<const Column> columns, std::span<const std::size_t> axes);

// Writes the cell that each row of the block falls in.
void locate_cells(std::span<const Column> columns, std::span<const std::size_t> axes,
                  RowBlock block, std::uint32_t* cells);

// Fills `counts` with the total weight of the rows in each cell. Null `weights` are all one.
void count_dense_table(std::span<const Column> columns, const Axes& axes, std::size_t rows,
                       const double* weights, std::span<double> counts, Worker worker);

}  // namespace pgmkit::count
