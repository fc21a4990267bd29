// Counts a family against every other column in one pass over the rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "count/cell_counts.hpp"
#include "count/packed_rows.hpp"
#include "count/partition.hpp"
#include "count/row_sorter.hpp"

namespace pgmkit::count {

// With more slots than this, the counts of all pairs of them are not kept.
inline constexpr std::size_t kMaxPairedSlots = 8192;

template <class Count>
struct FamilyCounts {
  CellCounts<Count> joint;    // cell = parent cell * child's states + child's state
  CellCounts<Count> parents;  // the same, summed over the child
  // If so, a parent cell is its states as a mixed-radix number, the last parent fastest.
  bool is_grid;
  std::size_t rows_read;
};

// Count is std::uint32_t for a table with whole counts, and otherwise double.
template <class Count>
class ExtensionCounter {
 public:
  ExtensionCounter(const Table& table, Worker worker);

  const PackedRows& packed() const { return packed_; }

  // Null if the family has too many occupied cells. Valid until this worker's next call.
  const FamilyCounts<Count>* count(Node child, NodeSpan parents, Worker worker);

 private:
  struct alignas(128) Scratch {
    FamilyCounts<Count> family;
    CellCounts<Count> share;  // this thread's part of another thread's counts
    std::vector<kernels::ColumnState> columns;
    std::vector<std::uint16_t> cell_of_row, selected;
    RowSorter sorter;
    Partition partition;
  };
  // Fills a block's cell_of_row and selected, and returns the number of rows selected.
  using Selector = std::function<std::size_t(std::size_t block, Scratch& scratch)>;

  void count_pairs(Worker worker);
  bool count_on_grid(Node child, NodeSpan parents, Worker worker);
  bool count_occupied_cells(Node child, NodeSpan parents, Worker worker);
  void infer_usual_cells(NodeSpan columns, CellCounts<Count>& counts) const;
  std::size_t add_unusual_rows(NodeSpan columns, std::uint8_t least, CellCounts<Count>& counts,
                               Worker worker);
  std::size_t add_blocks(const Selector& select, CellCounts<Count>& counts, Worker worker);
  void add_block(std::size_t block, std::size_t selected, Scratch& scratch,
                 CellCounts<Count>& counts) const;
  bool fits(double cells) const;
  void add(Count* counts, const Count* more) const { loops_.add(counts, more, used_width_); }
  void subtract(Count* counts, const Count* less) const {
    loops_.subtract(counts, less, used_width_);
  }

  const Table& table_;
  PackedRows packed_;
  const kernels::CountLoops<Count>& loops_;
  std::size_t width_, used_width_;  // in whole units, and in whole vectors
  // For each slot, the counts among the rows that have it. Empty if there are too many slots.
  std::vector<Count> pairs_;
  std::vector<Scratch> scratch_;
};

}  // namespace pgmkit::count
