#include "learn/score/cell_term.hpp"

#include <algorithm>
#include <cmath>

#include "learn/score/regret.hpp"

namespace pgmkit::learn::score {
namespace {

constexpr std::size_t kMaxTableSize = 65536;
constexpr std::size_t kMaxEntries = 2'000'000;
// No row adds more than this to a sum of terms, since a double's logarithm is within 745 of zero.
constexpr double kMaxTermPerRow = 2048;

Fixed to_fixed(double term, double scale) {
  return static_cast<Fixed>(term * scale + std::copysign(0.5, term));
}

}  // namespace

double log_rising_factorial(double a, double n) {
  double shifted_out = 1;
  for (; a < kStirlingStart; a += 1) shifted_out *= a / (a + n);
  return (a - 0.5) * std::log1p(n / a) + n * (std::log(a + n) - 1) + stirling_remainder(a + n) -
         stirling_remainder(a) + std::log(shifted_out);
}

Fixed CellTerm::compute(double count) const {
  if (count == 0) return 0;
  if (prior_ > 0) return to_fixed(log_rising_factorial(prior_, count), scale_);
  return to_fixed(count * std::log(count) + multinomial_regret(count, -prior_), scale_);
}

std::size_t CellTerm::grow_if_worthwhile() {
  const std::size_t size = table_.size();
  if (misses_ < size || size >= kMaxTableSize) return 0;
  misses_ = 0;
  for (std::size_t count = size; count < 2 * size; ++count) {
    table_.push_back(compute(static_cast<double>(count)));
  }
  return size;
}

CellTerms::CellTerms(const count::Table& table) {
  const double rows = std::max(table.total_weight(), static_cast<double>(table.source_rows()));
  scale_ = std::ldexp(1.0, 61 - std::ilogb(rows * kMaxTermPerRow));
}

Fixed CellTerms::once(double prior, double count) const {
  if (count > kStirlingStart || count != std::floor(count)) {
    return to_fixed(log_rising_factorial(prior, count), scale_);
  }
  double product = 1;
  for (double step = 0; step < count; ++step) product *= prior + step;
  return to_fixed(std::log(product), scale_);
}

CellTerm& CellTerms::with_prior(double prior) {
  if (prior != last_prior_) {
    if (entries_ > kMaxEntries) {
      terms_.clear();
      entries_ = 0;
    }
    const auto [entry, is_new] = terms_.try_emplace(prior, prior, scale_);
    entries_ += is_new ? sizeof(*entry) / sizeof(Fixed) : 0;
    last_prior_ = prior;
    last_ = &entry->second;
  }
  entries_ += last_->grow_if_worthwhile();
  return *last_;
}

}  // namespace pgmkit::learn::score
