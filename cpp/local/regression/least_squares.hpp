// Linear regression on correlations, by a Cholesky factor that grows one predictor at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "count/cross_products.hpp"
#include "math/matrix.hpp"

namespace pgmkit::local::regression {

// A response is never credited with less, so that collinear fits score finitely.
inline double floored(double unexplained) { return std::max(unexplained, math::kCollinearShare); }

// How far rounding can reach in one regression. Both figures err on the cautious side.
struct Conditioning {
  double min_variance = 1;   // the least share of a predictor's own that the others leave
  double amplification = 1;  // of rounding in the unexplained share: 1 + the squared coefficients

  // After a predictor with this variance of its own comes or goes, and explains this share.
  Conditioning changed(double variance, double explained) const {
    const double least = min_variance * variance;
    return {least, amplification + explained / least};
  }

  // Whether the order of the predictors could decide which of them are redundant, or change the
  // unexplained share by more than about 1e-16 / margin of itself.
  bool is_ill_conditioned(double unexplained, double margin) const {
    return !(min_variance >= 10 * math::kCollinearShare && unexplained >= margin * amplification);
  }
};

class LeastSquares {
 public:
  // Starts again with the intercept alone.
  void reset(const count::CrossProducts& products);

  // Returns false, and leaves the term out, if it is redundant.
  bool add(std::size_t term);

  // Keeps only the first terms that were added, of which some may have been redundant.
  void truncate(std::size_t terms);

  std::span<const std::size_t> predictors() const { return predictors_; }

  // The share of the last predictor's variance that the others leave.
  double last_variance() const {
    const double inverse_root = lower(predictors_.size() - 1)[predictors_.size() - 1];
    return 1 / (inverse_root * inverse_root);
  }

  // The log determinant of the predictors' cross-products.
  double log_determinant() const;

  // Fits the response, and returns the share of its variance that is left, which is not floored.
  double regress(std::size_t response);

  // What follows is about the last response, and needs the predictors to be as they were then.

  struct StableFit {
    double unexplained;  // not floored
    bool is_exact;
    Conditioning conditioning;
  };
  // Makes the share that `regress` returned independent of the order of the predictors, and no less
  // than rounding could have left. Only an ill-conditioned fit takes any time.
  StableFit stabilise(double unexplained);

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
  Conditioning conditioning(double unexplained, double margin);
  StableFit refit_with_pivoting(Conditioning conditioning);

  const count::CrossProducts* products_ = nullptr;
  std::size_t response_ = 0;
  std::vector<std::size_t> added_, predictors_, pivots_;
  // The factor, as in FactoredFit. The response's projection is its next row.
  std::vector<double> lower_;
  std::vector<Predictor> examined_;
  std::vector<const double*> rows_;
  std::vector<double> gathered_, scratch_, pivoted_;
};

}  // namespace pgmkit::local::regression
