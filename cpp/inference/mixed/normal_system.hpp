// A few jointly normal numbers, given by linear equations, as a dense least-squares problem.
//
// Each number is measured from its mean given its parents, in units of its sd given them, so that
// neither offsets nor units cost precision. One of them may be confined to a range.
#pragma once

#include "inference/mixed/particles.hpp"

namespace pgmkit::inference::mixed {

class NormalSystem {
 public:
  explicit NormalSystem(std::size_t size) : size_(size), cells_((size + 1) * (size + 4)) {}

  // A node's `moments` are at the centres of the numbers, and `slopes` are those of its mean.
  void add_unknown(std::size_t place, model::Moments moments, std::span<const double> slopes);
  void add_observed(double value, model::Moments moments, std::span<const double> slopes);
  // Comes after all the equations.
  void truncate(std::size_t place, Range range);

  double centre(std::size_t place) const { return cell(size_ + 1, place); }
  double unit(std::size_t place) const { return cell(size_ + 2, place); }

  // The density of what was observed, times the probability of the range.
  double log_integral() const;
  // The density of the numbers at their means, if there is no range.
  double log_peak() const;
  Reals means() const;
  // A square matrix.
  Reals covariances(std::span<const std::size_t> places) const;
  // From standard normal values, and a uniform one for the number that has a range.
  Reals draw(Reals noise, double level) const;
  // With a range, the terms are so many bars of a histogram of that number.
  void append_distribution(std::size_t place, double weight, std::size_t bars,
                           approximate::NumberDistribution& terms) const;

 private:
  // The ranged number is the product of `direction` and the noise, in standard units.
  struct Truncation {
    Reals direction;
    std::size_t place;
    Range range;
    double low, high, log_mass, mean, variance;
  };

  // The rows are the triangular factor, the centres, the units and room for an equation.
  double& cell(std::size_t row, std::size_t column) { return cells_[row * (size_ + 1) + column]; }
  double cell(std::size_t row, std::size_t column) const {
    return cells_[row * (size_ + 1) + column];
  }
  double* start_equation(double sd, std::span<const double> slopes);
  void rotate_in(double* equation);
  // The numbers that standard normal values stand for; zeros stand for the means.
  Reals colour(Reals noise) const;
  // A vector whose product with the noise is the number's distance from its mean.
  Reals loadings(std::size_t place) const;

  std::size_t size_;
  Reals cells_;
  double log_constant_ = 0;
  std::optional<Truncation> truncation_;
};

}  // namespace pgmkit::inference::mixed
