// The terms of one question's columns, written out for some rows.
#pragma once

#include <cstdint>
#include <vector>

#include "learn/independence/pillai.hpp"

namespace pgmkit::learn::independence {

// None is empty.
struct Strata {
  std::vector<std::uint32_t> of_row;
  std::size_t count;
};

class Design {
 public:
  using Values = std::vector<double>;  // by row

  Design(const basis::Basis& basis, const count::RowSet& rows, Worker worker);

  std::size_t size() const { return terms_.size(); }
  const Values& weights() const { return weights_; }
  const Values& operator[](basis::Term term) const { return terms_[term]; }

  // Each stratum becomes one row of its means, with a weight of 1.
  void average_within(Strata strata);

  // Every term, now or later, becomes a deviation from its mean in the row's stratum.
  void centre_within(Strata strata);

  basis::Term add(Values values);

  // The rows' weight, less one for each stratum.
  double spare_rows() const;

  basis::Moments moments(const kernels::GaussianKernels& kernels, Worker worker) const;

  // In units in which each term has a variance of 1.
  std::vector<Values> values_of(const std::vector<Residuals::Combination>& sums,
                                const basis::Moments& moments, Worker worker) const;

 private:
  void set_strata(Strata strata);
  Values means_of(const Values& values) const;
  void centre(Values& values) const;

  std::vector<Values> terms_;
  Values weights_, stratum_weights_;
  std::vector<std::uint32_t> stratum_of_;  // empty if there is one stratum
};

}  // namespace pgmkit::learn::independence
