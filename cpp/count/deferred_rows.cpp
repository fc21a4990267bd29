#include "count/deferred_rows.hpp"

#include <algorithm>
#include <utility>

namespace pgmkit::count {

DeferredRows::DeferredRows(const double* whole, std::vector<double> removed, std::size_t terms,
                           std::size_t stride)
    : whole_(whole),
      removed_(std::move(removed)),
      stride_(stride),
      factors_(terms, 1.0),
      rows_(terms) {}

std::vector<double> DeferredRows::diagonal() const {
  std::vector<double> left(rows_.size());
  for (std::size_t term = 0; term < left.size(); ++term) left[term] = whole_[term * stride_ + term];
  for (std::size_t first = 0; first < removed_.size(); first += stride_) {
    for (std::size_t term = 0; term < left.size(); ++term) {
      left[term] -= removed_[first + term] * removed_[first + term];
    }
  }
  return left;
}

void DeferredRows::rescale(const std::vector<double>& factors, std::vector<double> diagonal) {
  for (std::size_t term = 0; term < factors.size(); ++term) factors_[term] *= factors[term];
  diagonal_ = std::move(diagonal);
}

const double* DeferredRows::row(std::size_t term) {
  if (const double* known = rows_[term].load(std::memory_order_acquire)) return known;
  const std::lock_guard lock(mutex_);
  if (const double* known = rows_[term].load(std::memory_order_relaxed)) return known;
  double* const row = storage_.emplace_back(new double[stride_]).get();
  const std::size_t terms = rows_.size();
  std::copy_n(whole_ + term * stride_, stride_, row);
  for (std::size_t first = 0; first < removed_.size(); first += stride_) {
    const double *values = &removed_[first], own = values[term];
    for (std::size_t other = 0; other < terms; ++other) row[other] -= own * values[other];
  }
  for (std::size_t other = 0; other < terms; ++other)
    row[other] *= factors_[term] * factors_[other];
  row[term] = diagonal_[term];
  rows_[term].store(row, std::memory_order_release);
  return row;
}

}  // namespace pgmkit::count
