// The score of a normal child, from what its regression leaves unexplained.
#pragma once

#include <cmath>
#include <cstddef>
#include <numbers>
#include <optional>

#include "learn/score/gaussian_problem.hpp"
#include "local/regression/least_squares.hpp"
#include "math/logarithms.hpp"

namespace pgmkit::learn::score {

// The highest log-likelihood of rows whose squared residuals add up to exp(log_squares).
inline double normal_log_likelihood(double weight, double log_squares) {
  return -weight / 2 * (std::log(2 * std::numbers::pi / weight) + 1 + log_squares);
}

// For one child and one number of terms, either score is linear in two logs: of the share of the
// child's variance that is left, and of the determinant of the parents' cross-products.
struct NormalScore {
  double constant, per_log_unexplained, per_log_determinant;

  // A constant child has no density. Like a constant category, it has probability 1.
  static NormalScore likelihood(const count::CrossProducts& products, std::size_t child,
                                std::size_t terms, double penalty_per_parameter) {
    const double penalty = penalty_per_parameter * static_cast<double>(terms + 2);
    if (products.is_constant(child)) return {-penalty, 0, 0};
    const double alone = normal_log_likelihood(products.weight(), products.log_squares(child));
    return {alone - penalty, -products.weight() / 2, 0};
  }

  // The prior's scale matrix is this times the identity, and its mean is that of the rows.
  static double ridge(const WishartPrior& prior) {
    return prior.mean_weight * prior.precision_weight / (prior.mean_weight + 1);
  }

  // Geiger & Heckerman (2002), as corrected by Kuipers, Moffa & Heckerman (2014). The products
  // must include the ridge.
  static NormalScore bge(const count::CrossProducts& products, std::size_t child, std::size_t terms,
                         const WishartPrior& prior) {
    const double rows = products.weight(), parents = static_cast<double>(terms);
    const double before = (prior.precision_weight + 2 + parents) / 2, after = before + rows / 2;
    const double constant = -rows / 2 * std::log(std::numbers::pi) -
                            std::log1p(rows / prior.mean_weight) / 2 + math::log_gamma(after) -
                            math::log_gamma(before) +
                            (before + parents / 2) * std::log(ridge(prior));
    return {constant - after * products.log_squares(child), -after, -0.5};
  }

  bool needs_determinant() const { return per_log_determinant != 0; }

  double operator()(double unexplained, double log_determinant) const {
    return constant + per_log_unexplained * std::log(local::regression::floored(unexplained)) +
           per_log_determinant * log_determinant;
  }

  // An unexplained share above this surely scores below `wanted`.
  double max_unexplained(double wanted) const {
    if (needs_determinant() || per_log_unexplained == 0) return HUGE_VAL;
    return std::exp((wanted - constant) / per_log_unexplained) * (1 + 1e-9);
  }
};

}  // namespace pgmkit::learn::score
