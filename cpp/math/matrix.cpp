#include "math/matrix.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pgmkit::math {

double dot(std::span<const double> first, std::span<const double> second) {
  return std::inner_product(first.begin(), first.end(), second.begin(), 0.0);
}

Vector Matrix::times(std::span<const double> vector) const {
  Vector product(size_);
  for (std::size_t index = 0; index < size_; ++index) product[index] = dot(row(index), vector);
  return product;
}

Matrix Matrix::restricted(std::span<const std::size_t> kept) const {
  Matrix part(kept.size());
  for (std::size_t first = 0; first < kept.size(); ++first) {
    for (std::size_t second = 0; second < kept.size(); ++second) {
      part(first, second) = (*this)(kept[first], kept[second]);
    }
  }
  return part;
}

template <class MendPivot>
Cholesky::Cholesky(const Matrix& matrix, MendPivot mend) : lower_(matrix.size()) {
  const std::size_t size = matrix.size();
  for (std::size_t column = 0; column < size; ++column) {
    const std::span<const double> own = lower_.row(column).first(column);
    const double pivot = matrix(column, column) - dot(own, own);
    constexpr double kClearShare = 1e-9;  // far above rounding
    had_negative_pivot_ |= pivot < -kClearShare * std::abs(matrix(column, column));
    const double root = lower_(column, column) = std::sqrt(mend(pivot, column));
    if (!keeps(column)) continue;
    // Several rows at a time, as each addition waits for the one before.
    constexpr std::size_t kAtOnce = 4;
    for (std::size_t first = column + 1; first < size; first += kAtOnce) {
      const double* rows[kAtOnce];
      double sums[kAtOnce] = {};
      for (std::size_t k = 0; k < kAtOnce; ++k) rows[k] = &lower_(std::min(first + k, size - 1), 0);
      for (std::size_t index = 0; index < column; ++index) {
        for (std::size_t k = 0; k < kAtOnce; ++k) sums[k] += rows[k][index] * own[index];
      }
      for (std::size_t k = 0; k < kAtOnce && first + k < size; ++k) {
        lower_(first + k, column) = (matrix(first + k, column) - sums[k]) / root;
      }
    }
  }
}

Cholesky Cholesky::raising(const Matrix& matrix) {
  constexpr double kMinShare = 1e-14;  // a hundred roundings of the diagonal entry
  return {matrix, [&](double pivot, std::size_t row) {
            return std::max({std::abs(pivot), kMinShare * std::abs(matrix(row, row)), 1e-100});
          }};
}

Cholesky Cholesky::dropping(const Matrix& matrix, const Matrix& scale, double share) {
  return {matrix, [&](double pivot, std::size_t row) {
            return pivot <= share * scale(row, row) ? 0 : pivot;
          }};
}

Vector Cholesky::solve(Vector right_side) const {
  const auto divided = [&](double value, std::size_t row) {
    return keeps(row) ? value / lower_(row, row) : 0;
  };
  for (std::size_t row = 0; row < lower_.size(); ++row) {
    right_side[row] = divided(right_side[row] - dot(lower_.row(row).first(row), right_side), row);
  }
  for (std::size_t row = lower_.size(); row-- > 0;) {
    right_side[row] = divided(right_side[row], row);
    for (std::size_t column = 0; column < row; ++column) {
      right_side[column] -= lower_(row, column) * right_side[row];
    }
  }
  return right_side;
}

Matrix Cholesky::inverse() const {
  Matrix result(lower_.size());
  for (std::size_t row = 0; row < result.size(); ++row) {
    Vector unit(result.size());
    unit[row] = 1;
    const Vector solution = solve(std::move(unit));
    for (std::size_t column = 0; column <= row; ++column) {
      result.set_both(row, column, solution[column]);
    }
  }
  return result;
}

// The squares of the inverse factor, summed by column.
Vector Cholesky::inverse_diagonal() const {
  Matrix inverted(lower_.size());
  Vector sums(lower_.size());
  for (std::size_t row = 0; row < sums.size(); ++row) {
    if (!keeps(row)) continue;
    double* const own = &inverted(row, 0);
    own[row] = 1;
    for (std::size_t earlier = 0; earlier < row; ++earlier) {
      const double factor = lower_(row, earlier), *const other = &inverted(earlier, 0);
      for (std::size_t column = 0; column <= earlier; ++column)
        own[column] -= factor * other[column];
    }
    for (std::size_t column = 0; column <= row; ++column) {
      own[column] /= lower_(row, row);
      sums[column] += own[column] * own[column];
    }
  }
  return sums;
}

double Cholesky::log_determinant() const {
  double sum = 0;
  for (std::size_t row = 0; row < lower_.size(); ++row) sum += 2 * std::log(lower_(row, row));
  return sum;
}

}  // namespace pgmkit::math
