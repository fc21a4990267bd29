#include "local/regression/least_squares.hpp"

#include <cmath>
#include <memory>
#include <numbers>
#include <utility>

namespace pgmkit::local::regression {
namespace {

// A bound on the rounding in an unexplained share, for each unit of amplification.
constexpr double kRounding = 1e-14;
// A log-likelihood multiplies relative errors by the rows. This keeps the product near 1e-6.
constexpr double kMarginPerRow = 1e-10;

std::size_t padded_row(std::size_t count) { return count::rounded_up(count, kernels::kRowPadding); }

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

void LeastSquares::reset(const count::CrossProducts& products) {
  products_ = &products;
  added_.clear();
  predictors_.clear();
}

void LeastSquares::truncate(std::size_t terms) {
  for (; added_.size() > terms; added_.pop_back()) {
    if (!predictors_.empty() && predictors_.back() == added_.back()) predictors_.pop_back();
  }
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
  added_.push_back(term);
  const double unexplained = regress(term);
  if (unexplained < math::kCollinearShare) return false;
  predictors_.push_back(term);
  lower_[predictors_.size() * (predictors_.size() + 1) / 2 - 1] = 1 / std::sqrt(unexplained);
  return true;
}

LeastSquares::StableFit LeastSquares::stabilise(double unexplained) {
  if (products_->is_constant(response_)) return {0, true, {}};
  const double margin = kMarginPerRow * std::max(products_->weight(), 1.0);
  const Conditioning found = conditioning(unexplained, margin);
  if (found.is_ill_conditioned(unexplained, margin)) return refit_with_pivoting(found);
  return {unexplained, false, found};
}

Conditioning LeastSquares::conditioning(double unexplained, double margin) {
  const auto varies = [&](std::size_t term) { return !products_->is_constant(term); };
  if (added_.size() > predictors_.size() &&
      std::cmp_greater(std::ranges::count_if(added_, varies), predictors_.size())) {
    return {0, HUGE_VAL};
  }
  // No eigenvalue of a correlation matrix is below its determinant over e, which is nearly free.
  double root = 1;
  for (std::size_t i = 0; i < predictors_.size(); ++i) root *= lower(i)[i];
  const double inverse = std::numbers::e * root * root;
  const Conditioning bound{1 / inverse, 1 + inverse};
  if (!bound.is_ill_conditioned(unexplained, 10 * margin)) return bound;
  Conditioning found;
  for (const auto [coefficient, variance] : examine_predictors()) {
    found.min_variance = std::min(found.min_variance, variance);
    found.amplification += coefficient * coefficient;
  }
  return found;
}

// Always takes the predictor with the most variance left, which finds the rank reliably. The data
// alone decide the order, so even the rounding is the same however the terms are numbered.
LeastSquares::StableFit LeastSquares::refit_with_pivoting(Conditioning conditioning) {
  const double* with_response = products_->row(response_);
  pivots_ = added_;
  std::ranges::sort(pivots_, std::ranges::greater(), [&](std::size_t term) {
    return std::pair(std::abs(with_response[term]), products_->log_squares(term));
  });
  const std::size_t size = pivots_.size();
  pivots_.push_back(response_);
  double* left = with_room(pivoted_, (size + 1) * (size + 1));
  const auto factor = [&](std::size_t row) { return left + size + 1 + row * size; };
  for (std::size_t i = 0; i <= size; ++i) left[i] = products_->row(pivots_[i])[pivots_[i]];
  std::size_t rank = 0;
  for (; rank < size; ++rank) {
    const auto best = static_cast<std::size_t>(std::max_element(left + rank, left + size) - left);
    if (left[best] < math::kCollinearShare) break;
    if (best != rank) {
      std::swap(pivots_[rank], pivots_[best]);
      std::swap(left[rank], left[best]);
      std::swap_ranges(factor(rank), factor(rank) + rank, factor(best));
    }
    const double* correlations = products_->row(pivots_[rank]);
    const double inverse = factor(rank)[rank] = 1 / std::sqrt(left[rank]);
    for (std::size_t i = rank + 1; i <= size; ++i) {
      factor(i)[rank] =
          less_products(correlations[pivots_[i]], factor(i), factor(rank), rank) * inverse;
      left[i] -= factor(i)[rank] * factor(i)[rank];
    }
  }
  double amplification = 1;
  double* projection = factor(size);
  for (std::size_t i = rank; i-- > 0;) {
    const double coefficient = projection[i] * factor(i)[i];
    for (std::size_t j = 0; j < i; ++j) projection[j] -= coefficient * factor(i)[j];
    amplification += coefficient * coefficient;
  }
  const double noise = kRounding * amplification;
  return {std::max(left[size], noise), left[size] < floored(noise), conditioning};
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
  gathered_.assign(size + 1 + padded_row(size), 0);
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
  const std::size_t size = predictors_.size(), stride = padded_row(candidates.size());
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
  const std::size_t size = predictors_.size(), stride = padded_row(count);
  std::size_t room = (2 * stride + size * kernels::kRowPadding) * sizeof(double) + kCacheLine;
  void* start = with_room(scratch_, room / sizeof(double));
  auto* variances = static_cast<double*>(std::align(kCacheLine, room - kCacheLine, start, room));
  products_->kernels().partial_out({size, lower_.data(), lower(size), rows_.data()}, count,
                                   variances, variances + stride, variances + 2 * stride);
  return {variances, variances + stride};
}

}  // namespace pgmkit::local::regression
