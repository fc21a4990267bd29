// The terms on a bounded number of rows, for what cross-products cannot tell: the residuals.
#pragma once

#include <vector>

#include "learn/score/basis/selection.hpp"

namespace pgmkit::learn::score::basis {

struct Spread {
  std::vector<double> weighted;  // absolute residuals, standardised, times the rows' weights
  double tails;
  double entropy;  // of the child
};

class SampledRows {
 public:
  SampledRows() = default;
  // `moments` must be those of the rows, for the columns' terms at least.
  SampledRows(const Basis& basis, const count::RowSet& rows, Moments moments, Worker worker);

  const Moments& moments() const { return moments_; }
  std::size_t size() const { return weights_.size(); }
  std::span<const double> weights() const { return weights_; }
  // Centred.
  std::span<const double> values(Term term) const { return {&values_[term * size()], size()}; }

  // Of the term in this place, in its own units.
  std::vector<double> residuals(const Factor& fit, std::size_t place) const;

  // Of the fit's first term.
  Spread spread(const Factor& fit, const Response& response) const;

  // The gain of the `tested` columns in a regression of the spread on the `others` and on those
  // (Glejser 1969), less its penalty, which may be more.
  double spread_gain(const Basis& basis, const Spread& spread, NodeSpan others, NodeSpan tested,
                     Penalty penalty) const;

 private:
  Moments moments_;
  std::vector<double> weights_, values_;
};

// In a fixed order of additions that a compiler can vectorise.
double sum_of_products(std::span<const double> first, std::span<const double> second);

}  // namespace pgmkit::learn::score::basis
