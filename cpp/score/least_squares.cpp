#include "score/least_squares.hpp"

#include <cmath>
#include <memory>

namespace pgmkit {
namespace {

std::size_t padded(std::size_t count) { return rounded_up(count, kRowPadding); }

// Long sums are split eight ways, so that no addition waits for the one before.
double less_products(double rest, const double* a, const double* b, std::size_t count) {
  std::size_t index = 0;
  if (count >= 16) {
    double sums[8] = {};
    for (; index + 8 <= count; index += 8) {
      for (std::size_t lane = 0; lane < 8; ++lane) sums[lane] += a[index + lane] * b[index + lane];
    }
    rest -=
        ((sums[0] + sums[2]) + (sums[4] + sums[6])) + ((sums[1] + sums[3]) + (sums[5] + sums[7]));
  }
  for (; index < count; ++index) rest -= a[index] * b[index];
  return rest;
}

// Never shrinks, so that reusing a buffer costs nothing.
double* with_room(std::vector<double>& buffer, std::size_t size) {
  if (buffer.size() < size) buffer.resize(size);
  return buffer.data();
}

}  // namespace

void LeastSquares::reset(const CrossProducts& products) {
  products_ = &products;
  predictors_.clear();
}

double LeastSquares::regress(std::size_t response) {
  response_ = response;
  const std::size_t size = predictors_.size();
  double* projection = with_room(lower_, (size + 1) * (size + 2) / 2) + size * (size + 1) / 2;
  const double* correlations = products_->row(response);
  double unexplained = correlations[response];
  for (std::size_t i = 0; i < size; ++i) {
    const double* factor = lower(i);
    projection[i] = less_products(correlations[predictors_[i]], factor, projection, i) * factor[i];
    unexplained -= projection[i] * projection[i];
  }
  return unexplained;
}

bool LeastSquares::add(std::size_t term) {
  const double unexplained = regress(term);
  if (unexplained < kLeastUnexplained) return false;
  predictors_.push_back(term);
  lower_[predictors_.size() * (predictors_.size() + 1) / 2 - 1] = 1 / std::sqrt(unexplained);
  return true;
}

double LeastSquares::log_determinant() const {
  double sum = 0;
  for (std::size_t i = 0; i < predictors_.size(); ++i) {
    sum += products_->log_squares(predictors_[i]) - 2 * std::log(lower(i)[i]);
  }
  return sum;
}

// Partialling the identity matrix out inverts the factor. That leaves 1 less the diagonal of the
// inverse correlations where variances would be, and the negated coefficients for covariances.
std::span<const LeastSquares::Predictor> LeastSquares::examine_predictors() {
  const std::size_t size = predictors_.size();
  gathered_.assign(size + 1 + padded(size), 0);
  gathered_[size] = 1;
  rows_.clear();
  for (std::size_t i = 0; i < size; ++i) rows_.push_back(&gathered_[size - i]);
  rows_.push_back(gathered_.data());
  const auto [variances, covariances] = partial_out_rows(size);
  examined_.resize(size);
  for (std::size_t i = 0; i < size; ++i) examined_[i] = {-covariances[i], 1 / (1 - variances[i])};
  return examined_;
}

LeastSquares::Partials LeastSquares::partial_out_all() {
  rows_.clear();
  for (const std::size_t term : predictors_) rows_.push_back(products_->row(term));
  rows_.push_back(products_->row(response_));
  return partial_out_rows(products_->size());
}

LeastSquares::Partials LeastSquares::partial_out(std::span<const std::size_t> candidates) {
  const std::size_t size = predictors_.size(), stride = padded(candidates.size());
  double* gathered = with_room(gathered_, (size + 1) * stride);
  rows_.clear();
  for (std::size_t i = 0; i <= size; ++i, gathered += stride) {
    const double* correlations = products_->row(i < size ? predictors_[i] : response_);
    for (std::size_t j = 0; j < candidates.size(); ++j) gathered[j] = correlations[candidates[j]];
    rows_.push_back(gathered);
  }
  return partial_out_rows(candidates.size());
}

LeastSquares::Partials LeastSquares::partial_out_rows(std::size_t count) {
  constexpr std::size_t kCacheLine = 64;
  const std::size_t size = predictors_.size(), stride = padded(count);
  std::size_t room = (2 * stride + size * kRowPadding) * sizeof(double) + kCacheLine;
  void* start = with_room(scratch_, room / sizeof(double));
  auto* variances = static_cast<double*>(std::align(kCacheLine, room - kCacheLine, start, room));
  products_->kernels().partial_out({size, lower_.data(), lower(size), rows_.data()}, count,
                                   variances, variances + stride, variances + 2 * stride);
  return {variances, variances + stride};
}

}  // namespace pgmkit
