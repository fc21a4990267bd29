// The terms of one question's columns, written out for some rows.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "learn/independence/pillai.hpp"

namespace pgmkit::learn::independence {

// None is empty.
struct Strata {
  std::vector<std::uint32_t> of_row;
  std::size_t count;
};

// Each term is kept as its deviation from the mean of the row's stratum, times the root of the
// row's weight.
class Design {
 public:
  using Values = std::vector<double>;  // by row

  struct alignas(64) PanelRow {
    double values[kernels::kPanelWidth];
  };
  // By panel, then by row. One design hands it on to the next, since new memory is slow to touch.
  using Storage = std::vector<std::vector<PanelRow>>;

  // Writes term t of row first + i to values[t * Basis::kRowsAtOnce + i], for i below `count`.
  using Fill = std::function<void(std::size_t first, std::size_t count, double* values)>;

  Design(Values weights, Strata strata, Storage& storage, const kernels::GaussianKernels& kernels,
         Worker worker);

  const Values& weights() const { return weights_; }
  // The rows' weight, less one for each stratum.
  double spare_rows() const { return sums_.rows - static_cast<double>(strata_.count); }

  // Returns the number of the first. They begin a panel, and terms that are skipped are zero.
  basis::Term add_terms(std::size_t terms, const Fill& fill);

  basis::Moments moments() const;

  // In units in which each term has a variance of 1.
  std::vector<Values> values_of(const std::vector<Residuals::Combination>& sums,
                                const basis::Moments& moments) const;

 private:
  std::size_t panel_count() const { return sums_.size / kernels::kPanelWidth; }
  template <class Visit>
  void for_each_tile(Visit visit) const;
  void widen_sums(std::size_t panels);

  const Values weights_;
  const Strata strata_;
  Storage& storage_;
  const Worker worker_;
  Values roots_, stratum_weights_;
  basis::Moments sums_;  // of products, in the upper triangle
};

}  // namespace pgmkit::learn::independence
