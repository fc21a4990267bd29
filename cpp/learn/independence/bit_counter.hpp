// Counts small contingency tables by intersecting sets of rows, one set for each state.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/run.hpp"
#include "kernels/bit_kernels.hpp"
#include "learn/independence/sample.hpp"

namespace pgmkit::learn::independence {

// A missing value is in no set, so each table has the rows that are complete in its own columns.
// A row of whole weight w takes w bits. Other weights, and large ones, leave every table unsuited.
class BitCounter {
 public:
  BitCounter(const Sample& sample, Worker worker);

  // Whether this is quicker than reading the rows.
  bool suits(NodeSpan axes) const;

  // The table over two or more axes, the last fastest. Valid until this worker's next call, which
  // reuses the partition of the rows by the leading axes that it has in common with this one.
  std::span<const double> count(NodeSpan axes, Worker worker);

 private:
  struct Cell {
    const std::uint64_t* rows;
    std::size_t number, size;
  };

  // The occupied cells of this axis and those before it.
  struct Level {
    Node axis = kNoNode;
    std::vector<Cell> cells;
    std::vector<std::uint64_t> storage;
  };

  struct alignas(128) Scratch {
    std::vector<Level> levels;
    std::size_t valid_levels = 0;
    std::vector<double> counts;
  };

  void pack(Node node, std::span<const std::uint32_t> repeated_rows);
  void split(const std::vector<Cell>& coarse, Node axis, Level& level) const;

  const Sample& sample_;
  const kernels::BitKernels& kernels_;
  std::size_t words_;
  std::vector<Level> columns_;  // without storage if the column is not packed
  std::vector<Scratch> scratch_;
};

}  // namespace pgmkit::learn::independence
