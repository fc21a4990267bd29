// A quick, hopeful estimate of what each column would add to a regression, to spare most refits.
#pragma once

#include <vector>

#include "learn/score/basis/selection.hpp"

namespace pgmkit::learn::score::basis {

class Screen {
 public:
  // Takes each term as if it were the only one added to `fit`.
  void prepare(const Basis& basis, const Factor& fit, const Response& response, Penalty penalty,
               std::span<const Interaction> interactions);

  double of_column(const Column& column) const;
  double of_interaction(std::size_t index) const { return interactions_[index]; }

  Work take_work();

 private:
  double net_gain(std::span<const Term> terms, double beyond) const;

  Factor factor_;
  Penalty penalty_{};
  double width_ = 1;
  std::vector<double> gains_, variances_, interactions_;
};

}  // namespace pgmkit::learn::score::basis
