// The probabilities of many intervals under the standard logistic distribution F. In the form
// F(b) - F(a) = F(b) F(-a) (1 - exp(a - b)) they lose no precision, however narrow or far out.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "model/elementwise.hpp"

namespace pgmkit::model {

class LogisticIntervals {
 public:
  void resize(std::size_t count) {
    ends_.resize(3 * count);
    exponentials_.resize(3 * count);
  }

  // The width is given apart, as subtracting the ends would round a narrow one away.
  void set(std::size_t row, double low, double high, double width) {
    double *const ends = &ends_[3 * row], *const exponents = &exponentials_[3 * row];
    ends[0] = low, ends[1] = high, ends[2] = width;
    exponents[0] = -std::abs(low), exponents[1] = -std::abs(high), exponents[2] = -width;
  }

  // Comes between the setting and the reading.
  void evaluate(const kernels::Kernels& kernels) { exponentiate(kernels, exponentials_); }

  double low(std::size_t row) const { return ends_[3 * row]; }
  double high(std::size_t row) const { return ends_[3 * row + 1]; }
  double width(std::size_t row) const { return ends_[3 * row + 2]; }
  double below(std::size_t row) const { return cdf(3 * row); }
  double through(std::size_t row) const { return cdf(3 * row + 1); }

  // 1 - exp(-width)
  double width_factor(std::size_t row) const {
    const double w = width(row);
    return w < 1e-5 ? w * (1 - w / 2) : 1 - exponentials_[3 * row + 2];
  }
  // The derivative of the logarithm of that factor.
  double width_gradient(std::size_t row) const {
    return exponentials_[3 * row + 2] / width_factor(row);
  }

  // factor * F(high) F(-low). Where the ends are equal, that is a density.
  double times(std::size_t row, double factor) const {
    const double* const own = &exponentials_[3 * row];
    return factor * std::max(own[0], static_cast<double>(low(row) < 0)) *
           std::max(own[1], static_cast<double>(high(row) > 0)) / ((1 + own[0]) * (1 + own[1]));
  }
  // Its logarithm, which does not underflow.
  double log_times(std::size_t row, double factor) const {
    const double* const own = &exponentials_[3 * row];
    return std::min(high(row), 0.0) + std::min(-low(row), 0.0) +
           std::log(factor / ((1 + own[0]) * (1 + own[1])));
  }
  double log_probability(std::size_t row) const { return log_times(row, width_factor(row)); }

 private:
  double cdf(std::size_t end) const {
    return std::max(exponentials_[end], static_cast<double>(ends_[end] > 0)) /
           (1 + exponentials_[end]);
  }

  std::vector<double> ends_, exponentials_;
};

}  // namespace pgmkit::model
