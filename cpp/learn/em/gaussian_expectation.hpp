// The E-step of a linear Gaussian network.
#pragma once

#include "learn/em/patterns.hpp"

namespace pgmkit::learn::em {

// A factor's terms are its scope, then the constant one. Its moments are the weighted sums of
// their products, as a square matrix of which only the lower half is filled.
class GaussianExpectation {
 public:
  // Throws TooDense if it needs more than `max_bytes`.
  GaussianExpectation(const IncompleteRows& rows, double max_bytes, Worker worker);

  // Of the families without a missing value, for each factor in turn.
  std::vector<double> observed_moments;
  std::size_t term_count() const { return first_terms_.back(); }

  // The expected moments of the other families, and last the entropy of the missing values.
  // `residuals` gives each factor's standard normal residual as a combination of its terms.
  std::vector<double> pass(const double* residuals, Worker worker) const;

 private:
  // The rows of one pattern. Their missing values' means are linear in what was observed round
  // them, so any rows with the same moments will do, and a long list is rotated into a short one.
  struct Group {
    NodeSet places;  // of each factor's terms, among the unknowns, the known and the constant
    NodeSet known;
    std::vector<double> rows;  // the known and the constant, times the root of the weight
    double weight = 0;
  };

  Group open_group(const Pattern& pattern, const IncompleteRows& rows) const;
  double add_group(std::size_t index, const double* residuals, double* moments) const;
  std::size_t terms_of(Node factor) const {
    return first_terms_[factor + 1] - first_terms_[factor];
  }

  std::vector<std::size_t> first_terms_ = {0}, first_moments_ = {0};
  ListNumbering patterns_;
  std::vector<Group> groups_;
  std::vector<double> ends_;  // their running cost
};

}  // namespace pgmkit::learn::em
