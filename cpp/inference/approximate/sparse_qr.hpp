// The normal distribution whose log-density is minus half a sum of squared linear forms.
//
// Sparse Givens rotations (George & Heath 1980) give a triangular root of its precision matrix
// without forming that, which would lose twice the digits when a node all but equals its parents.
#pragma once

#include <span>
#include <vector>

#include "base/node.hpp"
#include "base/run.hpp"

namespace pgmkit::inference::approximate {

struct LinearForm {
  std::vector<std::pair<Node, double>> terms;  // a variable and its coefficient; at least one
  double target = 0;                           // is subtracted from their sum
};

class SparseQr {
 public:
  // The forms must determine every variable. The variables are eliminated in their own order.
  SparseQr(std::size_t variables, std::vector<LinearForm> forms, Worker worker);

  // The log of the integral of exp(-sum of squares / 2).
  double log_integral() const;
  // Turns standard normal values into a draw; or zeros into the mean.
  void colour(std::span<double> values) const;
  // A vector whose product with another variable's is their covariance.
  std::vector<double> loadings(Node variable) const;
  std::vector<double> variances(Worker worker) const;

 private:
  struct Row {
    NodeSet columns;             // sorted, from the diagonal on
    std::vector<double> values;  // empty until a form reaches it
    double target = 0;
  };

  void absorb(const LinearForm& form, std::vector<double>& dense);

  std::vector<Row> rows_;
  double residual_squares_ = 0;
};

}  // namespace pgmkit::inference::approximate
