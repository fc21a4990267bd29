// The vector loops of linear regression. Lanes never mix, so every instruction set rounds alike.
#pragma once

#include <cstddef>

namespace pgmkit::kernels {

// A panel holds this many columns, row after row.
inline constexpr std::size_t kPanelWidth = 8;
// The rows of a matrix of correlations are padded to a multiple of this.
inline constexpr std::size_t kRowPadding = 32;

// A response and some predictors, and the Cholesky factor of the predictors' correlations.
struct FactoredFit {
  std::size_t size;
  const double* lower;        // row after row, with the inverse of each diagonal entry
  const double* projection;   // the response's row of the factor
  const double* const* rows;  // correlations with the candidates: the predictors', the response's
};

struct GaussianKernels {
  // Adds to sums[i * stride + j] the product of the panels' columns i and j, for i below `width`
  // at least.
  void (*multiply_panels)(const double* left, const double* right, std::size_t width,
                          std::size_t rows, double* sums, std::size_t stride);

  // Each candidate's variance, and its covariance with the response, given the predictors.
  // All rows are padded, and `scratch` has room for kRowPadding numbers for each predictor.
  void (*partial_out)(const FactoredFit& fit, std::size_t candidates, double* variances,
                      double* covariances, double* scratch);
};

}  // namespace pgmkit::kernels
