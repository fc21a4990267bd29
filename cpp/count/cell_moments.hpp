// The sums and sums of products of a few numeric columns over some rows. The same pass gives them
// within each state of other categorical columns, and with each of other numeric columns.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "count/cross_products.hpp"

namespace pgmkit::count {

// Moments are the lower triangle, row after row, of the raw products of 1 and some columns.
constexpr std::size_t moment_index(std::size_t a, std::size_t b) {
  return std::max(a, b) * (std::max(a, b) + 1) / 2 + std::min(a, b);
}
constexpr std::size_t moment_count(std::size_t columns) { return moment_index(columns + 1, 0); }

struct alignas(64) PanelRow {
  double values[kernels::kPanelWidth];
};

// A copy of a table, row after row, so that any subset of the rows is quick to read.
class RowMajorTable {
 public:
  // Each numeric column is standardised by its entry of `scales`, of which it is the first term.
  RowMajorTable(std::span<const MixedColumn> columns, std::size_t rows,
                std::span<const std::optional<CrossProducts>> scales, Worker worker);

  static std::size_t bytes(std::span<const MixedColumn> columns, std::size_t rows);

 private:
  friend class CellMoments;

  // A number's place in its row. Categorical columns share codes, which saves most of the work: the
  // state is a digit, worth `step`, of the row's code at this place.
  struct Place {
    std::size_t index, step, states;
  };

  std::vector<Place> places_;             // by node
  std::vector<std::size_t> code_ranges_;  // by place
  std::size_t panels_;
  std::unique_ptr<PanelRow[]> values_;
  std::unique_ptr<std::uint16_t[]> codes_;
};

// One thread's sums. No sum depends on the kernels, or on which others are asked for.
class CellMoments {
 public:
  // `columns` are the numeric ones whose moments are wanted; `others` may be of either kind.
  void prepare(const RowMajorTable& table, NodeSpan columns, NodeSpan others);

  // Sums over these rows, which must be listed.
  void sum(const RowSet& rows, const kernels::GaussianKernels& kernels, Worker worker);

  const double* total() const { return reinterpret_cast<const double*>(total_.data()); }

  // The moments within each state of a categorical column, `stride` apart.
  const double* by_state(Node other);
  std::size_t stride() const { return total_.size() * kernels::kPanelWidth; }

  // The moments with a numeric column put first among the columns.
  const double* with(Node other);

 private:
  const RowMajorTable* table_ = nullptr;
  std::vector<std::size_t> columns_, wanted_codes_, wanted_panels_;
  std::vector<std::size_t> first_sum_;  // by place of a code
  std::vector<PanelRow> picks_, total_, by_code_, products_, result_;
  std::vector<kernels::SumsByState> splits_;
};

}  // namespace pgmkit::count
