// One child's parent sets, weighted by their scores, and sums over those within a set of nodes.
#pragma once

#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "learn/averaging/subset_blocks.hpp"
#include "math/scaled.hpp"

namespace pgmkit::learn::averaging {

struct MaskedSet {
  Mask parents;
  double score;
};

class FamilyWeights {
 public:
  static constexpr double kBytesPerSet =
      2 * sizeof(MaskedSet) + sizeof(math::Scaled) + sizeof(double);

  // The sets come in ascending order of mask, and must outlive this.
  FamilyWeights(std::span<const MaskedSet> sets, SubsetBlocks blocks);

  // The weights are relative to this.
  double best_score() const { return best_score_; }

  math::Scaled sum_within(Mask allowed) const;
  // Stores sum_within for every subset.
  void tabulate();
  // sum_within, for each subset in the block.
  void sum_within_block(Mask block, std::vector<math::Scaled>& sums) const;

  // A set within `allowed` but not within `excluded`, if there is one.
  std::optional<Mask> draw(Mask allowed, std::optional<Mask> excluded, double uniform) const;

  // For each subset in the block, adds its rate times their weight to the probability of the
  // parent sets within it. It overwrites the rates, and threads may call it at once.
  void credit_block(Mask block, std::vector<math::Scaled>& rates);
  double probability(std::size_t index) const {
    return static_cast<double>(credits_[index]) / kCreditsInOne;
  }

 private:
  // Probabilities are summed in fixed point, so that the order of the threads does not matter.
  static constexpr double kCreditsInOne = 0x1p60;

  struct Group {
    Mask high;
    std::size_t begin, end;
  };

  template <class Visit>
  void for_each_in_block(Mask block, Visit visit) const;

  std::span<const MaskedSet> sets_;
  SubsetBlocks blocks_;
  double best_score_ = -HUGE_VAL;
  int max_parents_ = 0;
  std::vector<math::Scaled> weights_, table_;
  std::vector<Group> groups_;
  std::vector<std::atomic<std::int64_t>> credits_;
};

}  // namespace pgmkit::learn::averaging
