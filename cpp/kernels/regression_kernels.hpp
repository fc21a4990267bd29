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
  Link link;  // the identity has a variance of 1, and leaves that in `means`
  std::size_t equations, rows;
  const double* weights;
  const double* const* observed;  // by equation
  double* means;                  // by equation; a logit adds the baseline's probability
  double* residuals;              // by equation, times the weights
};

// The rows of a block that belong to one group. Both numbers are multiples of kRealLanes.
struct Segment {
  std::size_t group, first, rows;
};

// Of a log-likelihood, by an offset that all equations share.
struct OffsetDerivatives {
  double gradient, information;
  double third, fourth;  // the information's first two derivatives
};

struct RegressionKernels {
  void (*indicate)(const std::uint16_t* codes, std::uint16_t state, std::size_t rows,
                   double* indicators);

  void (*predict)(const double* const* columns, const double* coefficients, std::size_t count,
                  double offset, std::size_t rows, double* predictors);

  // Turns the linear predictors in `means` into means, and fills in the residuals. Returns the
  // log-likelihood without its factorials.
  double (*respond)(const ResponseBlock& block);

  // Each row's weight times the covariance of two equations' responses. Unless they are null, the
  // row's `thirds` and `fourths` say how much to add of its first two derivatives by the offset.
  void (*covary)(const ResponseBlock& block, std::size_t first, std::size_t second,
                 const double* thirds, const double* fourths, double* covariances);

  // The same covariance summed over the second equation, and differentiated `order` times (at most
  // twice) by the offset.
  void (*covary_with_offset)(const ResponseBlock& block, std::size_t equation, int order,
                             double* covariances);

  // For any number of rows. `observed` and `odds`, the exponentials of the linear predictors, are
  // summed over the equations. The offset multiplies the odds by `factor`.
  OffsetDerivatives (*differentiate_offset)(Link link, const double* weights,
                                            const double* observed, const double* odds,
                                            std::size_t rows, double factor);

  // Adds to sums[i] the sum over the rows of weights * column * others[i].
  void (*add_products)(const double* weights, const double* column, const double* const* others,
                       std::size_t count, std::size_t rows, double* sums);

  // Adds to sums[i * stride + group] the sum over each segment of weights * columns[i].
  void (*add_segment_sums)(const double* weights, const double* const* columns, std::size_t count,
                           const Segment* segments, std::size_t segment_count, double* sums,
                           std::size_t stride);

  // Replaces each value by its exponential, which it keeps within exp(-300) and exp(300).
  void (*exponentiate)(double* values, std::size_t rows);
  // Replaces each value, which is not negative, by its natural logarithm.
  void (*take_logarithms)(double* values, std::size_t rows);
};

}  // namespace pgmkit::kernels
