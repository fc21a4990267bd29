// The log-likelihood of a logistic, softmax or Poisson regression and its derivatives, in one pass.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "local/regression/design.hpp"
#include "local/regression/effort.hpp"
#include "local/regression/newton.hpp"

namespace pgmkit::local::regression {

// Coefficients are listed equation by equation. The log-likelihood leaves out factorials.
class Sweep {
 public:
  struct Options {
    std::size_t first_row, end_row;
    std::size_t stride = 1;        // reads one block of rows in this many
    double offset = 0;             // added to every equation
    int orders = 1;                // up to 3: the Hessian, and its derivatives by the offset
    bool intercepts_only = false;  // leaves the derivatives by other coefficients at zero
  };

  // Terms from `fitted_terms` on are candidates: they have no coefficients, only derivatives.
  Sweep(const Sample& sample, std::size_t fitted_terms, Effort& effort);

  void run(std::span<const double> coefficients, const Options& options);

  double value() const { return value_; }
  // In the fitted terms and the given range of candidates, which must belong to one variable.
  Expansion expansion(std::size_t first_candidate = 0, std::size_t candidates = 0) const;
  math::Matrix hessian(int order, std::size_t first_candidate = 0,
                       std::size_t candidates = 0) const;

  // The derivative by the offset, and the second derivative by it with its own derivatives.
  double offset_gradient() const;
  double offset_hessian(int order = 0) const;

 private:
  void load_block(std::size_t first, std::size_t rows);
  void add_block(const kernels::ResponseBlock& block, const Options& options);
  std::size_t products_at(int order, std::size_t later, std::size_t earlier,
                          std::size_t term) const;

  const Sample& sample_;
  const std::size_t fitted_, terms_, equations_;
  Effort& effort_;

  math::Vector buffer_;
  double *means_, *residuals_, *covariances_, *indicators_;
  std::vector<const double*> columns_;  // the terms, then the responses
  std::vector<const double*> partners_;

  double value_ = 0;
  math::Vector gradient_;  // equations by terms
  // For each order, pair of equations and term: the products with the fitted terms up to it.
  // A candidate's list ends with its own square.
  math::Vector products_;
};

}  // namespace pgmkit::local::regression
