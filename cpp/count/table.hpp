// Encoded columns with their row weights and one-way counts.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/run.hpp"
#include "count/column.hpp"
#include "kernels/kernels.hpp"

namespace pgmkit::count {

// Counts are exact: whole numbers without weights, and with them doubles on a grid coarse enough
// that no sum rounds. So no result depends on the order of rows, the kernels or the threads.
class Table {
 public:
  // Rows that are counted together, few enough to stay in the processor's cache.
  struct Block {
    std::size_t first, rows;
  };

  // `weights` is empty, or has one entry a row. The columns must outlive the table.
  Table(std::vector<Column> columns, std::size_t rows, std::span<const double> weights,
        const kernels::Kernels& kernels, Worker worker);

  // A copy of some of the source's rows, where those in by_digit[k] weigh 2^k. It must have the
  // same counts as the source.
  Table(const Table& source, const std::vector<std::vector<std::uint32_t>>& by_digit,
        Worker worker);

  // If so, all the rows of a block have one weight, and every count fits 31 bits.
  bool has_whole_counts() const { return weights_.empty() || !owned_codes_.empty(); }
  const std::vector<Block>& blocks() const { return blocks_; }

  std::size_t rows() const { return rows_; }
  // Before any were merged.
  std::size_t source_rows() const { return source_rows_; }
  std::size_t column_count() const { return columns_.size(); }
  const Column& column(std::size_t index) const { return columns_[index]; }
  std::span<const double> state_counts(std::size_t index) const { return state_counts_[index]; }
  std::span<const double> weights() const { return weights_; }
  double total_weight() const { return total_weight_; }
  const kernels::Kernels& kernels() const { return *kernels_; }

 private:
  void add_blocks(std::size_t first, std::size_t end);
  void set_weights(std::span<const double> weights);
  std::vector<double> count_states(const Column& column) const;

  std::vector<Column> columns_;
  std::size_t rows_, source_rows_;
  const kernels::Kernels* kernels_;
  std::vector<double> weights_;
  double total_weight_;
  std::vector<std::vector<double>> state_counts_;
  std::vector<Block> blocks_;
  std::vector<std::unique_ptr<std::uint16_t[]>> owned_codes_;
};

}  // namespace pgmkit::count
