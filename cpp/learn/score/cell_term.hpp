// What one cell of a contingency table adds to a score.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <unordered_map>
#include <vector>

#include "count/table.hpp"

namespace pgmkit::learn::score {

// From here on, the series below is accurate to 1e-15.
inline constexpr double kStirlingStart = 12;

// ln Gamma(z), less (z - 1/2) ln z - z + ln(2 pi) / 2.
inline double stirling_remainder(double z) {
  const double inverse = 1 / z, w = inverse * inverse;
  return inverse *
         (1.0 / 12 - w * (1.0 / 360 - w * (1.0 / 1260 - w * (1.0 / 1680 - w * (1.0 / 1188)))));
}

// ln Gamma(a + n) - ln Gamma(a). Unlike two calls of std::lgamma, it is thread-safe and stays
// accurate when a is huge.
double log_rising_factorial(double a, double n);

// Terms are in fixed point, so that their sum is the same in any order.
using Fixed = std::int64_t;

// With prior 0, n ln n. With a Dirichlet prior a, ln Gamma(n + a) - ln Gamma(a).
// With prior -r, n ln n plus the regret of n rows in r states.
class CellTerm {
 public:
  CellTerm(double prior, double scale) : prior_(prior), scale_(scale) {}

  Fixed operator()(std::uint32_t count) {
    return count < table_.size() ? table_[count] : compute_missed(count);
  }
  Fixed operator()(double count) {
    if (count < static_cast<double>(table_.size())) {
      const auto whole = static_cast<std::uint32_t>(count);
      if (whole == count) return table_[whole];
      return compute(count);
    }
    return compute_missed(count);
  }

  // Tabulates more once the counts past the table have cost as much. Returns the entries added.
  std::size_t grow_if_worthwhile();

 private:
  Fixed compute(double count) const;
  Fixed compute_missed(double count) {
    ++misses_;
    return compute(count);
  }

  double prior_, scale_;
  std::vector<Fixed> table_ = {0};
  std::size_t misses_ = 0;
};

// One thread's terms, by prior, in bounded memory.
class CellTerms {
 public:
  explicit CellTerms(const count::Table& table);

  // Valid until the next call.
  CellTerm& with_prior(double prior);

  CellTerm& with_regret(double states) { return with_prior(-states); }

  // The term of a cell with a prior of its own, which must be above zero.
  Fixed once(double prior, double count) const;

  double scale() const { return scale_; }
  double to_score(Fixed sum) const { return static_cast<double>(sum) / scale_; }

 private:
  double scale_;
  std::unordered_map<double, CellTerm> terms_;
  std::size_t entries_ = 0;
  double last_prior_ = std::numeric_limits<double>::quiet_NaN();
  CellTerm* last_ = nullptr;
};

}  // namespace pgmkit::learn::score
