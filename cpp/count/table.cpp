#include "count/table.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace pgmkit::count {
namespace {

// Up to here, one vector pass for each state beats one scalar pass.
constexpr std::uint32_t kMaxStatesToCompare = 32;
// Less work than this is done before a second thread has started.
constexpr std::size_t kMinCellsToFork = 2'000'000;

// The weights in 16 bits if they are all small whole numbers, as those of a bootstrap are.
std::vector<std::int16_t> as_small(std::span<const double> weights) {
  std::vector<std::int16_t> small(weights.size());
  for (std::size_t row = 0; row < weights.size(); ++row) {
    small[row] = static_cast<std::int16_t>(std::min(weights[row], double{INT16_MAX}));
    if (small[row] != weights[row]) return {};
  }
  return small;
}

std::vector<double> weigh_states(const Column& column, std::span<const std::int16_t> weights,
                                 double total) {
  constexpr std::size_t kRowsToASum = 8192;  // it then fits 31 bits, and they stay in the cache
  const auto* codes = static_cast<const std::uint8_t*>(column.codes);
  std::vector<double> counts(column.states);
  for (std::size_t first = 0; first < weights.size(); first += kRowsToASum) {
    const std::size_t end = std::min(first + kRowsToASum, weights.size());
    for (std::uint8_t state = 0; state + 1u < column.states; ++state) {
      std::int32_t sum = 0;
      for (std::size_t row = first; row < end; ++row) {
        sum += weights[row] * std::int16_t{codes[row] == state};
      }
      counts[state] += sum;
      total -= sum;
    }
  }
  counts.back() = total;
  return counts;
}

}  // namespace

Table::Table(std::vector<Column> columns, std::size_t rows, std::span<const double> weights,
             const kernels::Kernels& kernels, Worker worker)
    : columns_(std::move(columns)),
      rows_(rows),
      source_rows_(rows),
      kernels_(&kernels),
      total_weight_(static_cast<double>(rows)),
      state_counts_(columns_.size()) {
  add_blocks(0, rows);
  const std::vector<std::int16_t> small = as_small(weights);
  if (!small.empty()) {
    weights_.assign(weights.begin(), weights.end());
    total_weight_ = static_cast<double>(std::accumulate(small.begin(), small.end(), 0LL));
  } else if (!weights.empty()) {
    set_weights(weights);
  }
  worker.forking_if(rows * columns_.size() >= kMinCellsToFork)
      .for_each(columns_.size(), [&](std::size_t index, Worker) {
        const Column& column = columns_[index];
        state_counts_[index] = !small.empty() && column.states <= kMaxStatesToCompare
                                   ? weigh_states(column, small, total_weight_)
                                   : count_states(column);
      });
}

Table::Table(const Table& source, const std::vector<std::vector<std::uint32_t>>& by_digit,
             Worker worker)
    : columns_(source.columns_),
      source_rows_(source.source_rows_),
      kernels_(source.kernels_),
      total_weight_(source.total_weight_),
      state_counts_(source.state_counts_),
      owned_codes_(columns_.size()) {
  for (std::size_t digit = 0; digit < by_digit.size(); ++digit) {
    add_blocks(weights_.size(), weights_.size() + by_digit[digit].size());
    weights_.insert(weights_.end(), by_digit[digit].size(),
                    std::ldexp(1.0, static_cast<int>(digit)));
  }
  rows_ = weights_.size();
  worker.for_each(columns_.size(), [&](std::size_t index, Worker) {
    source.column(index).visit([&]<class Code>(const Code* codes) {
      owned_codes_[index].reset(new std::uint16_t[rows_ * sizeof(Code) / 2 + 1]);
      Code* next = reinterpret_cast<Code*>(owned_codes_[index].get());
      columns_[index].codes = next;
      for (const std::vector<std::uint32_t>& rows : by_digit) {
#pragma GCC unroll 8
        for (const std::uint32_t row : rows) *next++ = codes[row];
      }
    });
  });
}

void Table::add_blocks(std::size_t first, std::size_t end) {
  for (; first < end; first += kernels::kCountedBlockRows)
    blocks_.push_back({first, std::min(kernels::kCountedBlockRows, end - first)});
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
    kernels::ColumnState last{static_cast<const std::uint8_t*>(column.codes), 0, 0};
    std::size_t rest = rows_;
    for (; last.state + 1u < column.states; ++last.state) {
      const std::size_t count = kernels_->count_state(last, rows_);
      counts[last.state] = static_cast<double>(count);
      rest -= count;
    }
    counts[last.state] = static_cast<double>(rest);
    return counts;
  }
  // Rows take turns among several sums, so that none waits for the addition before it.
  constexpr std::size_t kSums = 8;
  std::vector<double> sums(kSums * column.states);
  column.visit([&](const auto* codes) {
    for (std::size_t row = 0; row < rows_; ++row) {
      sums[codes[row] * kSums + row % kSums] += weights_.empty() ? 1.0 : weights_[row];
    }
  });
  for (std::size_t index = 0; index < sums.size(); ++index) counts[index / kSums] += sums[index];
  return counts;
}

}  // namespace pgmkit::count
