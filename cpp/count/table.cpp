#include "count/table.hpp"

#include <cmath>
#include <numeric>
#include <utility>

namespace pgmkit {
namespace {

// Up to here, one vector pass for each state beats one scalar pass.
constexpr std::uint32_t kMaxStatesToCompare = 32;
// Less work than this is done before a second thread has started.
constexpr std::size_t kMinCellsToFork = 2'000'000;

}  // namespace

Table::Table(std::vector<Column> columns, std::size_t rows, std::span<const double> weights,
             const Kernels& kernels, Worker worker)
    : columns_(std::move(columns)),
      rows_(rows),
      kernels_(&kernels),
      total_weight_(static_cast<double>(rows)),
      state_counts_(columns_.size()) {
  if (!weights.empty()) set_weights(weights);
  worker.forking_if(rows * columns_.size() >= kMinCellsToFork)
      .for_each(columns_.size(), [&](std::size_t index, Worker) {
        state_counts_[index] = count_states(columns_[index]);
      });
}

void Table::set_weights(std::span<const double> weights) {
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  const double grid = std::ldexp(1.0, std::ilogb(total) - 51);
  weights_.reserve(rows_);
  for (const double weight : weights) weights_.push_back(std::nearbyint(weight / grid) * grid);
  total_weight_ = std::accumulate(weights_.begin(), weights_.end(), 0.0);
}

std::vector<double> Table::count_states(const Column& column) const {
  std::vector<double> counts(column.states);
  if (weights_.empty() && column.states <= kMaxStatesToCompare) {
    ColumnState last{static_cast<const std::uint8_t*>(column.codes), 0, 0};
    std::size_t rest = rows_;
    for (; last.state + 1u < column.states; ++last.state) {
      const std::size_t count = kernels_->count_state(last, rows_);
      counts[last.state] = static_cast<double>(count);
      rest -= count;
    }
    counts[last.state] = static_cast<double>(rest);
    return counts;
  }
  column.visit([&](const auto* codes) {
    for (std::size_t row = 0; row < rows_; ++row) {
      counts[codes[row]] += weights_.empty() ? 1.0 : weights_[row];
    }
  });
  return counts;
}

}  // namespace pgmkit
