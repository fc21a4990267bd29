// Encoded columns with their row weights and one-way counts.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/run.hpp"
#include "count/column.hpp"
#include "kernels/kernels.hpp"

namespace pgmkit {

// Counts are exact: whole numbers without weights, and with them doubles on a grid coarse enough
// that no sum rounds. So no result depends on the order of rows, the kernels or the threads.
class Table {
 public:
  // `weights` is empty, or has one entry a row. The columns must outlive the table.
  Table(std::vector<Column> columns, std::size_t rows, std::span<const double> weights,
        const Kernels& kernels, Worker worker);

  std::size_t rows() const { return rows_; }
  std::size_t column_count() const { return columns_.size(); }
  const Column& column(std::size_t index) const { return columns_[index]; }
  std::span<const double> state_counts(std::size_t index) const { return state_counts_[index]; }
  std::span<const double> weights() const { return weights_; }
  double total_weight() const { return total_weight_; }
  const Kernels& kernels() const { return *kernels_; }

 private:
  void set_weights(std::span<const double> weights);
  std::vector<double> count_states(const Column& column) const;

  std::vector<Column> columns_;
  std::size_t rows_;
  const Kernels* kernels_;
  std::vector<double> weights_;
  double total_weight_;
  std::vector<std::vector<double>> state_counts_;
};

}  // namespace pgmkit
