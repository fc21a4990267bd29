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
  static constexpr std::uint32_t kMaxStates = 32;

  BitCounter(const Sample& sample, Worker worker);

  // Whether this is quicker than reading the rows.
  bool suits(NodeSpan axes) const;

  // An occupied cell of a table. Cells are numbered with the last axis fastest.
  struct Cell {
    const std::uint64_t* rows;
    std::size_t number, size;
  };

  // Valid until this worker's next call, which reuses the partition of the rows by the leading
  // axes that it has in common with this one.
  std::span<const Cell> partition(NodeSpan axes, Worker worker);

  // Counts a cell's rows in the states of one more axis. Zeros may be left unwritten.
  void count(const Cell& cell, Node axis, double* counts) const;

 private:
  // Each set starts a line of the cache, so that no vector lies across two.
  struct alignas(64) Line {
    std::uint64_t words[8];
  };

  // The occupied cells of this axis and those before it.
  struct Level {
    Node axis = kNoNode;
    std::vector<Cell> cells;
    std::vector<Line> storage;

    std::uint64_t* words() { return reinterpret_cast<std::uint64_t*>(storage.data()); }
  };

  struct alignas(128) Scratch {
    std::vector<Level> levels;
    std::size_t valid_levels = 0;
  };

  void pack(Node node, std::span<const std::uint32_t> repeated_rows);
  void split(const std::vector<Cell>& coarse, Node axis, Level& level) const;

  const Sample& sample_;
  const kernels::BitKernels& kernels_;
  std::size_t lines_, words_;   // in a set
  std::vector<Level> columns_;  // without storage if the column is not packed
  std::vector<Scratch> scratch_;
};

}  // namespace pgmkit::learn::independence
