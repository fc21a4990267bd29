// The vector loops of regressions, over one block of rows.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pgmkit::kernels {

// A block's length is a multiple of kRealLanes. Each equation's array holds kRegressionRows rows.
inline constexpr std::size_t kRealLanes = 8;
inline constexpr std::size_t kRegressionRows = 256;

constexpr std::size_t in_whole_vectors(std::size_t rows) {
  return (rows + kRealLanes - 1) / kRealLanes * kRealLanes;
}

enum class Link { identity, logit, log };

struct ResponseBlock {
  Link link;  // logit or log
  std::size_t equations, rows;
  const double* weights;
  const double* const* observed;  // by equation
  double* means;                  // by equation; a logit adds the baseline's probability
  double* residuals;              // by equation, times the weights
};

struct RegressionKernels {
  void (*indicate)(const std::uint16_t* codes, std::uint16_t state, std::size_t rows,
                   double* indicators);

  void (*predict)(const double* const* columns, const double* coefficients, std::size_t count,
                  double offset, std::size_t rows, double* predictors);

  // Turns the linear predictors in `means` into means, and fills in the residuals. Returns the
  // log-likelihood without its factorials.
  double (*respond)(const ResponseBlock& block);

  // Each row's weight times the covariance of two equations' responses, differentiated `order`
  // times (at most twice) by an offset that all equations share.
  void (*covary)(const ResponseBlock& block, std::size_t first, std::size_t second, int order,
                 double* covariances);

  // Adds to sums[i] the sum over the rows of weights * column * others[i].
  void (*add_products)(const double* weights, const double* column, const double* const* others,
                       std::size_t count, std::size_t rows, double* sums);

  // Replaces each value by its exponential, which it keeps within exp(-300) and exp(300).
  void (*exponentiate)(double* values, std::size_t rows);
  // Replaces each value, which is not negative, by its natural logarithm.
  void (*take_logarithms)(double* values, std::size_t rows);
};

}  // namespace pgmkit::kernels
