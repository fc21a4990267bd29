// The offsets of groups: their modes, and how they follow a change in the coefficients.
#pragma once

#include <array>
#include <span>

#include "local/regression/sweep.hpp"

namespace pgmkit::local::regression {

// A number for each group of a batch.
using ByGroup = std::array<double, GroupBatch::kMaxGroups>;

// Calls visit(batch, number of its first group).
template <class Visit>
void for_each_batch(GroupStarts starts, std::span<const double> offsets, Visit visit) {
  for (std::size_t first = 0; first < offsets.size(); first += GroupBatch::kMaxGroups) {
    const std::size_t count = std::min(GroupBatch::kMaxGroups, offsets.size() - first);
    visit(GroupBatch{starts.subspan(first, count + 1), &offsets[first]}, first);
  }
}

// Each group's log-likelihood as a function of its offset alone. An offset multiplies the odds of
// every row by the same factor, so trying another takes no exponential for each row.
class OffsetLikelihood {
 public:
  OffsetLikelihood(const Sample& sample, Sweep& sweep, Effort& effort)
      : sample_(sample), sweep_(sweep), effort_(effort) {}

  // It borrows the coefficients. Groups are then numbered within the batch.
  void prepare(std::span<const double> coefficients, const GroupBatch& batch);

  kernels::OffsetDerivatives derivatives(std::size_t group, double offset);

  // Moves the offset to its mode under a normal prior. Returns false if it finds none.
  bool find_mode(std::size_t group, double precision, double& offset);

 private:
  const Sample& sample_;
  Sweep& sweep_;
  Effort& effort_;
  std::span<const double> coefficients_;
  GroupStarts starts_;
  ByGroup origins_;               // the offsets that are in the odds
  math::Vector odds_, observed_;  // by row of the batch
};

// The Schur complement that takes a batch's offsets out of an expansion, under a prior with some
// `precision`. The sweep has just added the batch, at the modes for `fitted_precision`.
class FollowedOffsets {
 public:
  FollowedOffsets(const Sweep& sweep, const GroupBatch& batch, double fitted_precision,
                  double precision);

  // Adds to the gradient and to the Hessian's lower triangle. The terms are as in Sweep::expansion.
  void add_to(Expansion& changes, std::size_t first_candidate = 0,
              std::size_t candidates = 0) const;

 private:
  const Sweep& sweep_;
  const std::size_t size_;  // with padding
  ByGroup factors_{}, derivatives_{};
};

// The sum of the two, of which `changes` has only the lower triangle of its Hessian.
Expansion with_changes(Expansion expansion, const Expansion& changes);

}  // namespace pgmkit::local::regression
