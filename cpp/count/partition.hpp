// Rows grouped by their states in some columns, in memory that grows with the rows alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/node.hpp"
#include "count/table.hpp"

namespace pgmkit::count {

class Partition {
 public:
  // Groups the rows by all of `columns`.
  void assign(const Table& table, NodeSpan columns, Worker worker);

  // Becomes `coarse`, which may be this partition, with each cell split by the column. Returns
  // whether each cell's number is that of the coarse one times the states, plus its state.
  bool refine(const Partition& coarse, const Column& column);

  // Renumbers the cells so that none is empty.
  void drop_empty_cells();

  std::size_t cell_count() const { return cell_count_; }
  std::span<const std::uint32_t> cell_of_row() const { return cell_of_row_; }

  // The weight in each cell.
  template <class Count>
  void tally(const Table& table, std::vector<Count>& counts) const {
    counts.assign(cell_count_, 0);
    const std::span<const double> weights = table.weights();
    for (std::size_t row = 0; row < cell_of_row_.size(); ++row) {
      counts[cell_of_row_[row]] += weights.empty() ? 1 : static_cast<Count>(weights[row]);
    }
  }

 private:
  struct Slot {
    std::uint64_t key;
    std::uint32_t cell;
  };

  template <class KeyOfRow>
  void number_by_key(std::uint64_t key_range, KeyOfRow key_of_row);

  std::vector<std::uint32_t> cell_of_row_;
  std::size_t cell_count_ = 0;  // some cells may be empty
  std::vector<Slot> slots_;
};

}  // namespace pgmkit::count
