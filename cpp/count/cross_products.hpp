// The centred cross-products of some terms, kept as correlations and the logs of their scales.
#pragma once

#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/run.hpp"
#include "count/deferred_rows.hpp"
#include "count/linear_terms.hpp"
#include "kernels/gaussian_kernels.hpp"

namespace pgmkit::count {

constexpr std::size_t rounded_up(std::size_t count, std::size_t step) {
  return (count + step - 1) / step * step;
}

// No entry depends on the other terms, the order of the terms, the kernels or the threads.
class CrossProducts {
 public:
  // Unless `may_predict` is empty, the entry of two terms that it does not mark has no meaning.
  CrossProducts(std::span<const LinearTerm> terms, const RowSet& rows,
                const kernels::GaussianKernels& kernels, Worker worker,
                std::vector<bool> may_predict = {});

  static std::size_t bytes(std::size_t terms);

  // Those of all but some rows; none if subtracting would cancel many digits. If these are few, the
  // result borrows from this object, which must then stay as it is.
  std::optional<CrossProducts> without(std::span<const LinearTerm> terms, const RowSet& rows,
                                       Worker worker) const;
  static bool are_few(std::size_t rows, std::size_t terms) { return 2 * rows < terms; }

  // Adds to each term's sum of squares. No rows may be subtracted afterwards.
  void add_ridge(double amount, Worker worker);

  std::size_t size() const { return scales_.size(); }
  const kernels::GaussianKernels& kernels() const { return *kernels_; }
  double weight() const { return weight_; }
  bool may_predict(std::size_t term) const { return may_predict_.empty() || may_predict_[term]; }
  bool is_constant(std::size_t term) const { return scales_[term].squares == 0; }

  // The log of the sum of squares about the mean.
  double log_squares(std::size_t term) const { return log_squares_[term]; }

  // Takes a value of the term to mean 0 and, unless the term is constant, variance 1.
  auto standardiser(std::size_t term) const {
    const Scale scale = scales_[term];
    const double factor = is_constant(term) ? 1 : std::sqrt(weight_ / scale.squares);
    return [=](double value) { return (value * scale.unit - scale.origin - scale.mean) * factor; };
  }

  // The term's correlations, padded with zeros. All of a constant term's are zero.
  const double* row(std::size_t term) const {
    return deferred_ ? deferred_->row(term) : &matrix_[term * stride_];
  }

  // The weighted sum over the rows of `part` of the term's squared distance from its mean here,
  // as a share of that sum over all rows. The term must not be constant.
  double share_of_squares(std::size_t term, const CrossProducts& part, std::size_t its_term) const;

 private:
  // A value enters the products as value * unit - origin - mean. The unit is a power of two that
  // rules out overflow, and the origin takes off a large offset without any rounding.
  struct Scale {
    double unit, origin, mean, squares;
  };

  // Of a term over some of the rows, in units in which its sum of squares over all is 1.
  struct Part {
    double spread, shift_of_mean;
  };

  CrossProducts(const CrossProducts& whole, double weight, std::vector<double> removed);

  std::optional<CrossProducts> without_many(const CrossProducts& part, Worker worker) const;
  std::optional<CrossProducts> without_few(std::span<const LinearTerm> terms, const RowSet& rows,
                                           Worker worker) const;
  bool keeps_digits(const std::vector<double>& diagonal) const;
  std::vector<double> diagonal() const;
  Scale scale_of(const LinearTerm& term, const RowSet& rows) const;
  void pack(std::span<const LinearTerm> terms, std::span<const std::size_t> panel,
            const RowSet& rows, std::size_t first, std::size_t count, double* packed) const;
  double squares_of(const double* values, std::size_t rows) const;
  void add_products(std::span<const LinearTerm> terms, std::span<const std::size_t> order,
                    std::size_t full_panels, const RowSet& rows, double* sums, Worker worker) const;
  void multiply(std::span<const LinearTerm> terms, const RowSet& rows, Worker worker);
  void mirror(Worker worker);
  Part part_of(std::size_t term, const Scale& theirs) const;
  void normalise(Worker worker);
  void rescale(const std::vector<double>& factors, Worker worker);

  const kernels::GaussianKernels* kernels_;
  std::size_t stride_;
  double weight_ = 0;
  std::vector<bool> may_predict_;
  std::vector<Scale> scales_;
  std::vector<double> log_squares_, matrix_;
  std::shared_ptr<DeferredRows> deferred_;  // in place of the matrix
};

}  // namespace pgmkit::count
