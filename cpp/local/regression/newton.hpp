// Newton's method, the priors, and the Laplace approximation at a mode.
#pragma once

#include <cstddef>
#include <functional>
#include <limits>

#include "local/regression/design.hpp"
#include "math/matrix.hpp"

namespace pgmkit::local::regression {

inline constexpr double kCoefficientPrecision = 1e-3;  // of a normal prior about zero
inline constexpr double kPrecisionRate = 5e-5;         // of a Gamma prior with shape one

// The share of a log-likelihood that rounding could change: 1e-16 for each of a million rows.
inline constexpr double kValueRounding = 1e-10;

// A function near one point.
struct Expansion {
  explicit Expansion(std::size_t size = 0) : gradient(size), hessian(size) {}

  double value = 0;
  math::Vector gradient;
  math::Matrix hessian;  // of minus the function, so positive definite at a maximum
};

// A point is a list of coefficients, followed by the logarithms of any precisions.
struct Problem {
  std::function<Expansion(const math::Vector&)> log_likelihood;
  Criterion criterion;
  // For each coefficient, the most that a unit change can move a linear predictor.
  math::Vector extents;
  double rounding = 0;  // a step may seem to lose this much and still be taken
};

struct Mode {
  bool converged = false;
  bool is_at_infinity = false;  // the likelihood only approaches its supremum
  double peak = 0;              // with the priors but without their constants
  double score = 0;             // the log-likelihood, or the log marginal likelihood
  math::Vector point;
  math::Matrix hessian;
};

// Adds the logarithm of the priors, without constants.
void add_priors(Expansion& expansion, const math::Vector& point, std::size_t coefficients,
                double coefficient_precision = kCoefficientPrecision);

// The log marginal likelihood, if the point is the mode.
double laplace_score(double peak, const math::Cholesky& hessian, const math::Vector& point,
                     std::size_t coefficients);

// Gives up at once if the start is worth less than `min_start`.
Mode maximise(const Problem& problem, math::Vector start,
              double min_start = -std::numeric_limits<double>::infinity());

// A start for a more exact search: near the mode under a prior that keeps it moderate.
math::Vector approach(const Problem& problem, math::Vector start);

math::Vector extents_of(const Sample& sample);

}  // namespace pgmkit::local::regression
