// Fits any node on any parents, by the cheapest route that is exact.
#pragma once

#include <cstddef>
#include <vector>

#include "local/regression/design.hpp"
#include "local/regression/effort.hpp"
#include "local/regression/families.hpp"
#include "local/regression/products.hpp"

namespace pgmkit::local::regression {

// Each Newton step costs the square of this for every row.
inline constexpr std::size_t kMaxCoefficients = 500;

// Safe to call from all of a run's threads. With groups, every node has random intercepts.
class Fitter {
 public:
  Fitter(const Observations& observations, Criterion criterion,
         const kernels::RegressionKernels& kernels, Worker worker);

  const Design& design() const { return design_; }
  bool has_groups() const { return !design_.group_starts().empty(); }

  std::size_t coefficient_count(Node child, NodeSpan parents) const;
  // The coefficients and the precisions.
  std::size_t parameter_count(Node child, NodeSpan parents) const;

  // The family must have at most kMaxCoefficients. The likelihood criterion has no coefficients for
  // terms that earlier ones determine, and its score is in the child's own units.
  GroupedMode fit(Node child, NodeSpan parents, Effort& effort);

  // For each candidate, a score that the family with it cannot pass; infinite if none is known.
  // `may_estimate` is as in bounds.hpp.
  math::Vector bound_additions(Node child, NodeSpan parents, const GroupedMode& fit,
                               NodeSpan candidates, bool may_estimate, Effort& effort);

  // Among the intercept and the parents' terms, followed by a normal child.
  math::Matrix products(Node child, NodeSpan parents, Effort& effort);
  // The positions of the terms that have coefficients.
  std::vector<std::size_t> kept_terms(Node child, NodeSpan parents, Effort& effort);

 private:
  struct Alone {
    Mode mode;
    std::size_t bytes() const {
      return sizeof(Mode) + mode.point.size() * (mode.point.size() + 1) * sizeof(double);
    }
  };

  const Criterion criterion_;
  const Design design_;
  Products products_;
  Memo<Alone> alone_;  // each child's grouped fit without parents
};

}  // namespace pgmkit::local::regression
