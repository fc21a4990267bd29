#include "local/regression/sweep.hpp"

#include <algorithm>
#include <cstdint>

namespace pgmkit::local::regression {

Sweep::Sweep(const Sample& sample, std::size_t fitted_terms, Effort& effort)
    : sample_(sample),
      fitted_(fitted_terms),
      terms_(sample.terms.size()),
      equations_(sample.responses.size()),
      effort_(effort),
      buffer_((3 * equations_ + terms_ + 2) * kernels::kRegressionRows + kernels::kRealLanes),
      columns_(terms_ + equations_),
      partners_(fitted_ + 1) {
  // Vectors that straddle cache lines are slower to load.
  means_ = buffer_.data() + -(reinterpret_cast<std::uintptr_t>(buffer_.data()) / sizeof(double)) %
                                kernels::kRealLanes;
  residuals_ = means_ + (equations_ + 1) * kernels::kRegressionRows;
  covariances_ = residuals_ + equations_ * kernels::kRegressionRows;
  indicators_ = covariances_ + kernels::kRegressionRows;
}

void Sweep::run(std::span<const double> coefficients, const Options& options) {
  value_ = 0;
  gradient_.assign(equations_ * terms_, 0);
  products_.assign(products_at(options.orders, 0, 0, 0), 0);
  for (std::size_t first = options.first_row; first < options.end_row;
       first += options.stride * kernels::kRegressionRows) {
    const std::size_t rows = std::min(kernels::kRegressionRows, options.end_row - first);
    load_block(first, rows);
    for (std::size_t equation = 0; equation < equations_; ++equation) {
      const double* own = &coefficients[equation * fitted_];
      sample_.kernels->predict(&columns_[1], own + 1, fitted_ - 1, own[0] + options.offset, rows,
                               means_ + equation * kernels::kRegressionRows);
    }
    add_block({sample_.link, equations_, rows, sample_.weights + first, &columns_[terms_], means_,
               residuals_},
              options);
  }
}

void Sweep::load_block(std::size_t first, std::size_t rows) {
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const Term& term = index < terms_ ? sample_.terms[index] : sample_.responses[index - terms_];
    if (term.values != nullptr) {
      // The intercept's ones are the same in every block, and the first are in the cache.
      columns_[index] = term.values + (index == 0 ? 0 : first);
      continue;
    }
    double* indicators = indicators_ + index * kernels::kRegressionRows;
    sample_.kernels->indicate(term.codes + first, term.state, rows, indicators);
    columns_[index] = indicators;
  }
  std::copy_n(columns_.begin(), fitted_, partners_.begin());
}

void Sweep::add_block(const kernels::ResponseBlock& block, const Options& options) {
  const kernels::RegressionKernels& kernels = *sample_.kernels;
  const std::size_t terms = options.intercepts_only ? 1 : terms_;
  std::size_t products = 0;
  value_ += kernels.respond(block);
  for (std::size_t later = 0; later < equations_; ++later) {
    kernels.add_products(residuals_ + later * kernels::kRegressionRows, columns_[0],
                         columns_.data(), terms, block.rows, &gradient_[later * terms_]);
    for (std::size_t earlier = 0; earlier <= later; ++earlier) {
      for (int order = 0; order < options.orders; ++order) {
        kernels.covary(block, later, earlier, order, covariances_);
        for (std::size_t term = 0; term < terms; ++term) {
          const std::size_t count = std::min(term, fitted_) + 1;
          partners_.back() = columns_[term];
          kernels.add_products(covariances_, columns_[term], partners_.data(), count, block.rows,
                               &products_[products_at(order, later, earlier, term)]);
          products += count + 2;
        }
      }
    }
  }
  const auto per_row = 20 * equations_ + 2 * (equations_ + 1) * terms_ + products;
  effort_.add(0.09 * static_cast<double>((block.rows + 24) * per_row));
}

std::size_t Sweep::products_at(int order, std::size_t later, std::size_t earlier,
                               std::size_t term) const {
  const std::size_t pair =
      (order * equations_ * (equations_ + 1) + later * (later + 1)) / 2 + earlier;
  return (pair * terms_ + term) * (fitted_ + 1);
}

math::Matrix Sweep::hessian(int order, std::size_t first_candidate, std::size_t candidates) const {
  const std::size_t width = fitted_ + candidates;
  math::Matrix matrix(equations_ * width);
  for (std::size_t later = 0; later < equations_; ++later) {
    for (std::size_t earlier = 0; earlier <= later; ++earlier) {
      for (std::size_t row = 0; row < width; ++row) {
        const std::size_t term = row < fitted_ ? row : row + first_candidate;
        const double* sums = &products_[products_at(order, later, earlier, term)];
        const std::size_t last = std::min(row, fitted_);
        // Two indicators of one variable are never both set.
        for (std::size_t index = 0; index <= last; ++index) {
          const std::size_t column = index == last ? row : index;
          matrix.set_both(later * width + row, earlier * width + column, sums[index]);
          matrix.set_both(later * width + column, earlier * width + row, sums[index]);
        }
      }
    }
  }
  return matrix;
}

Expansion Sweep::expansion(std::size_t first_candidate, std::size_t candidates) const {
  Expansion result;
  result.value = value_;
  result.hessian = hessian(0, first_candidate, candidates);
  result.gradient.reserve(result.hessian.size());
  for (std::size_t equation = 0; equation < equations_; ++equation) {
    const double* own = &gradient_[equation * terms_];
    result.gradient.insert(result.gradient.end(), own, own + fitted_);
    own += fitted_ + first_candidate;
    result.gradient.insert(result.gradient.end(), own, own + candidates);
  }
  return result;
}

double Sweep::offset_gradient() const {
  double sum = 0;
  for (std::size_t equation = 0; equation < equations_; ++equation) {
    sum += gradient_[equation * terms_];
  }
  return sum;
}

double Sweep::offset_hessian(int order) const {
  double sum = 0;
  for (std::size_t later = 0; later < equations_; ++later) {
    for (std::size_t earlier = 0; earlier <= later; ++earlier) {
      sum += (earlier == later ? 1 : 2) * products_[products_at(order, later, earlier, 0)];
    }
  }
  return order == 0 ? std::max(sum, 0.0) : sum;
}

}  // namespace pgmkit::local::regression
