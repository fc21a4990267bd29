// Weighted sums of products of terms, computed once for each pair of variables that is asked for.
#pragma once

#include "local/regression/design.hpp"
#include "local/regression/effort.hpp"
#include "local/regression/memo.hpp"

namespace pgmkit::local::regression {

class Products {
 public:
  explicit Products(const Design& design) : design_(design) {}

  // Among the terms of the variables, in order, on the rows where the child was not set.
  math::Matrix among(NodeSpan variables, Node child, Effort& effort);

 private:
  struct Pair {
    math::Vector sums;  // the first variable's terms by the second's
    std::size_t bytes() const { return sums.size() * sizeof(double); }
  };

  Pair compute(Node first, Node second, const double* weights) const;

  const Design& design_;
  Memo<Pair> pairs_;
};

}  // namespace pgmkit::local::regression
