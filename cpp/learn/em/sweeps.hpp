// Gibbs sampling of one group of categorical missing values that is too dense to sum out.
#pragma once

#include "learn/em/buckets.hpp"

namespace pgmkit::learn::em {

// One thread's working memory. The chains' states are the caller's, and outlive each call.
class Sweeper {
 public:
  void load(const Strides& strides);

  // Redraws each unknown once.
  void sweep(const double* logs, NodeSpan first_cells, std::uint16_t* chain,
             math::Variates& variates, double weight = 0, double* counts = nullptr);

  // Adds the weight to the cells of the chain's state after the last sweep.
  void count_state(double weight, double* counts) const;

  // After a sweep with counts: the expected log-probability of the completed evidence plus each
  // unknown's entropy given the rest. On average it is a lower bound of the log-likelihood.
  double bound() const { return bound_; }

 private:
  struct Link {
    std::uint32_t factor, stride;
    double share;  // one over the number of the factor's unknowns
  };

  std::vector<std::uint32_t> states_, cells_;
  std::vector<std::vector<Link>> links_;  // by unknown
  std::vector<double> chances_;
  double bound_ = 0;
};

}  // namespace pgmkit::learn::em
