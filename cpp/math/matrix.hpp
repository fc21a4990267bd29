// Small symmetric matrices, a Cholesky factor that copes with singular ones, and Givens rotations.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace pgmkit::math {

// A term is collinear if others leave no more than this share of its variance. Sums of products
// round at about 1e-16, so a smaller share has fewer than five good digits.
inline constexpr double kCollinearShare = 1e-11;

using Vector = std::vector<double>;

double dot(std::span<const double> first, std::span<const double> second);

class Matrix {
 public:
  Matrix() = default;
  explicit Matrix(std::size_t size) : size_(size), entries_(size * size) {}

  std::size_t size() const { return size_; }
  double& operator()(std::size_t row, std::size_t column) { return entries_[row * size_ + column]; }
  double operator()(std::size_t row, std::size_t column) const {
    return entries_[row * size_ + column];
  }
  void set_both(std::size_t row, std::size_t column, double value) {
    (*this)(row, column) = (*this)(column, row) = value;
  }
  std::span<const double> row(std::size_t index) const {
    return {entries_.data() + index * size_, size_};
  }

  Vector times(std::span<const double> vector) const;
  Matrix restricted(std::span<const std::size_t> kept) const;

 private:
  std::size_t size_ = 0;
  Vector entries_;
};

class Cholesky {
 public:
  // Raises pivots that are negative or lost in rounding, so that it always factors a positive
  // definite matrix: solving for a gradient then gives a direction of ascent.
  static Cholesky raising(const Matrix& matrix);

  // Leaves out each column whose pivot is at most `share` of its diagonal entry in `scale`.
  static Cholesky dropping(const Matrix& matrix, const Matrix& scale, double share);

  bool keeps(std::size_t column) const { return lower_(column, column) != 0; }
  bool had_negative_pivot() const { return had_negative_pivot_; }
  const Matrix& lower() const { return lower_; }

  // Entries of columns that were left out are zero.
  Vector solve(Vector right_side) const;
  Matrix inverse() const;
  Vector inverse_diagonal() const;
  double log_determinant() const;

 private:
  template <class MendPivot>
  Cholesky(const Matrix& matrix, MendPivot mend);

  Matrix lower_;
  bool had_negative_pivot_ = false;
};

struct Givens {
  double cosine, sine;

  void rotate(double& kept, double& passing) const {
    const double before = kept;
    kept = cosine * before + sine * passing;
    passing = cosine * passing - sine * before;
  }
};

// Folds an equation into the rows of a least-squares problem's triangular factor, which are as wide
// as the equation. If they are fewer than its columns, the rest is left in the equation.
inline void rotate_into(std::span<double> rows, std::span<double> equation) {
  const std::size_t width = equation.size();
  for (std::size_t pivot = 0; pivot * width < rows.size(); ++pivot) {
    if (equation[pivot] == 0) continue;
    double* const kept = &rows[pivot * width];
    const double length = std::sqrt(kept[pivot] * kept[pivot] + equation[pivot] * equation[pivot]);
    if (length == 0) continue;
    const Givens givens{kept[pivot] / length, equation[pivot] / length};
    for (std::size_t at = pivot; at < width; ++at) givens.rotate(kept[at], equation[at]);
  }
}

}  // namespace pgmkit::math
