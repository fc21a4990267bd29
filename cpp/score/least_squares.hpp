// Linear regression on correlations, by a Cholesky factor that grows one predictor at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "count/cross_products.hpp"

namespace pgmkit {

// A smaller share of a term's variance cannot be told from rounding. A predictor that brings less
// is redundant, and a response is never credited with less, so that exact fits score finitely.
inline constexpr double kLeastUnexplained = 1e-11;

inline double floored(double unexplained) { return std::max(unexplained, kLeastUnexplained); }

class LeastSquares {
 public:
  // Starts again with the intercept alone.
  void reset(const CrossProducts& products);

  // Returns false, and leaves the term out, if it is redundant.
  bool add(std::size_t term);

  // Keeps only the first predictors.
  void truncate(std::size_t size) { predictors_.resize(size); }

  std::span<const std::size_t> predictors() const { return predictors_; }

  // The log determinant of the predictors' cross-products.
  double log_determinant() const;

  // Fits the response, and returns the share of its variance that is left, which is not floored.
  double regress(std::size_t response);

  // What follows is about the last response, and needs the predictors to be as they were then.

  struct Predictor {
    double coefficient;  // for standardised terms
    double variance;     // the share of its own that the other predictors leave
  };
  std::span<const Predictor> examine_predictors();

  // The share of a candidate's variance that the predictors leave, and its covariance with what
  // they leave of the response.
  struct Partials {
    const double* variances;
    const double* covariances;
  };
  Partials partial_out_all();
  Partials partial_out(std::span<const std::size_t> candidates);

 private:
  const double* lower(std::size_t row) const { return lower_.data() + row * (row + 1) / 2; }
  Partials partial_out_rows(std::size_t count);

  const CrossProducts* products_ = nullptr;
  std::size_t response_ = 0;
  std::vector<std::size_t> predictors_;
  // The factor, as in FactoredFit. The response's projection is its next row.
  std::vector<double> lower_;
  std::vector<Predictor> examined_;
  std::vector<const double*> rows_;
  std::vector<double> gathered_, scratch_;
};

}  // namespace pgmkit
