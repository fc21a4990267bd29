// An additive proportional odds model (McCullagh 1980), with a threshold between any two cells.
// With two cells it is logistic regression; with many, a transformation model for a number.
//
// It is fitted by Newton's method. Each step also renews the variances of the terms' components
// by MacKay's (1992) empirical Bayes rule, which shrinks what the rows do not support.
#pragma once

#include <array>

#include "learn/nodes/cells.hpp"
#include "learn/nodes/smooth_term.hpp"
#include "math/matrix.hpp"
#include "model/logistic_intervals.hpp"

namespace pgmkit::learn::nodes {

class CumulativeLogit {
 public:
  // Borrows its arguments.
  CumulativeLogit(const Outcome& outcome, std::span<const SmoothTerm> terms,
                  std::span<const double> weights, const kernels::Kernels& kernels);

  // Added to the locations from now on.
  void set_offsets(std::span<const double> offsets);
  // Returns the gain in penalised log-likelihood.
  double step();

  const std::vector<double>& thresholds() const { return thresholds_; }
  const std::vector<double>& locations() const { return locations_; }
  const std::vector<double>& values(std::size_t term) const { return fits_[term].values; }
  double log_likelihood() const { return log_likelihood_; }
  // Effective degrees of freedom: of everything, and of a term's component.
  double freedom() const;
  double freedom(std::size_t term, std::size_t component) const {
    return fits_[term].freedom[component];
  }
  double variance(std::size_t term) const { return fits_[term].variances[0]; }

 private:
  struct TermFit {
    bool is_joint;  // whether it is in the Newton system; labels with many states take turns
    std::size_t first_level, first_function;  // there
    math::Vector coefficients, values;
    std::array<double, 3> variances{1, 0.3, 0.3}, freedom{};
  };
  struct System;
  struct Direction {
    math::Vector thresholds, coefficients, posterior_variances;
  };

  // Renews the locations, the intervals and the log-likelihood.
  void evaluate();
  double objective() const;
  System derivatives() const;
  Direction solve(System system) const;
  double search_line(const Direction& direction);
  void renew_variances(std::size_t term, std::span<const double> posterior_variances);
  double step_apart(std::size_t term);

  const Outcome& outcome_;
  std::span<const SmoothTerm> terms_;
  std::span<const double> weights_, offsets_;
  const kernels::Kernels& kernels_;
  std::vector<TermFit> fits_;
  std::vector<std::size_t> joint_;
  std::size_t levels_ = 0, functions_ = 0;
  math::Vector thresholds_, locations_;
  model::LogisticIntervals intervals_;
  double log_likelihood_ = 0;
};

// Stands for an infinite end of an interval, where arithmetic needs a finite one.
inline constexpr double kFarOut = 1e6;

}  // namespace pgmkit::learn::nodes
