// The vector loops of linear regression. Lanes never mix, so every instruction set rounds alike.
#pragma once

#include <cstddef>
#include <cstdint>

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

inline constexpr std::size_t kMaxListedRows = 64;  // they stay in the nearest cache between passes

// Some rows of a table that is stored row after row, and a few of its columns.
struct ListedRows {
  const double* values;
  std::size_t stride;     // a multiple of kPanelWidth
  const double* weights;  // by row of the table; null if each weighs 1
  const std::uint32_t* rows;
  std::size_t row_count;
  const std::size_t* columns;
  std::size_t column_count;
};

// A categorical column, and a panel's row of sums for each of its states.
struct SumsByState {
  const std::uint16_t* codes;  // that of row r is at r * stride
  double* sums;
};

struct Range {
  double low, high;
};

// The columns of a panel. A value enters it as value * unit - origin - mean.
struct PanelColumns {
  const double* values[kPanelWidth];
  double units[kPanelWidth], origins[kPanelWidth], means[kPanelWidth];
};

template <class Number>
using MultiplyStrip = void (*)(const Number* left, const Number* right, std::size_t panels,
                               std::size_t step, std::size_t width, std::size_t rows, Number* sums,
                               std::size_t stride);

// Some rows of a panel, each in a stratum that has a panel's row of its own.
struct StratifiedPanel {
  double* values;
  std::size_t rows;
  const std::uint32_t* strata;
  double* by_stratum;
};

// The rows so far of a Cholesky factor of some of a symmetric matrix's rows and columns.
struct PartialFactor {
  const double* rows;
  std::size_t rank, stride;    // the stride is a multiple of kPanelWidth
  const std::uint32_t* terms;  // the matrix's column at each place
  std::size_t size;
};

struct GaussianKernels {
  // Adds to sums[i * stride + j] the product of the panels' columns i and j, for i below `width`
  // at least.
  void (*multiply_panels)(const double* left, const double* right, std::size_t width,
                          std::size_t rows, double* sums, std::size_t stride);

  // The same for several right panels, which lie `step` numbers apart and have adjacent sums. A
  // panel of floats holds twice the columns.
  MultiplyStrip<double> multiply_strip;
  MultiplyStrip<float> multiply_float_strip;

  // Makes the range hold the values other than NaN.
  void (*widen_range)(const double* values, std::size_t count, Range& range);

  // Adds each (value * unit - origin) * weight to one of kPanelWidth sums. Null weights are 1.
  void (*add_deviations)(const double* values, const double* weights, std::size_t count,
                         double unit, double origin, double* sums);

  // Each row is multiplied by its factor, unless those are null.
  void (*pack_panel)(const PanelColumns& columns, const double* factors, std::size_t rows,
                     double* panel);

  // Copies columns that are `stride` apart into the panel, and adds each row, times its weight, to
  // that of its stratum.
  void (*pack_and_sum)(const double* columns, std::size_t stride, const double* weights,
                       const StratifiedPanel& panel);

  // Takes from each row that of its stratum, and multiplies what is left by the row's factor.
  void (*centre_panel)(const double* factors, const StratifiedPanel& panel);

  // Adds to the panel `sums` the product of a panel with a square matrix, stored row after row.
  void (*combine_panel)(const double* panel, std::size_t rows, const double* matrix, double* sums);

  // Writes what the factor leaves of the matrix's row `whole`, whose term is at `place`. It may
  // skip the places before `first`, and writes up to the stride.
  void (*eliminate)(const PartialFactor& factor, const double* whole, std::size_t place,
                    std::size_t first, double* out);

  // Each candidate's variance, and its covariance with the response, given the predictors.
  // All rows are padded, and `scratch` has room for kRowPadding numbers for each predictor.
  void (*partial_out)(const FactoredFit& fit, std::size_t candidates, double* variances,
                      double* covariances, double* scratch);

  // Each row gives a panel's row of products, each of two terms: 1, or one of the columns. For each
  // term in turn, `picks` has two panel rows that are 1 where it is the first factor, and the
  // second. Adds the products to `total`, and to the sums of the row's state in each of `splits`.
  void (*add_moments)(const ListedRows& rows, const double* picks, const SumsByState* splits,
                      std::size_t split_count, std::size_t code_stride, double* total);

  // For the panel of the table's columns from `first` on, adds to successive panel rows of `sums`:
  // their values, their squares, and their products with each of the listed columns.
  void (*add_products)(const ListedRows& rows, std::size_t first, double* sums);
};

}  // namespace pgmkit::kernels
