// A node's ranked parent sets as bit masks, indexed to find the best within a set of nodes.
#pragma once

#include <bit>
#include <cstdint>
#include <vector>

#include "learn/score/local_scorer.hpp"

namespace pgmkit::learn::search {

using Mask = std::uint64_t;

constexpr Mask bit(std::size_t index) { return Mask{1} << index; }

struct ScoredMask {
  Mask parents;
  double score;
};

class MaskList {
 public:
  // The sets come best first.
  MaskList(std::vector<ScoredMask> sets, std::size_t nodes)
      : sets_(std::move(sets)),
        nibbles_((nodes + 3) / 4),
        fits_((sets_.size() + 63) / 64 * nibbles_ * 16) {
    for (std::size_t index = 0; index < sets_.size(); ++index) {
      std::uint64_t* fits = &fits_[index / 64 * nibbles_ * 16];
      for (std::size_t entry = 0; entry < nibbles_ * 16; ++entry) {
        const Mask needed = sets_[index].parents >> entry / 16 * 4 & 15;
        if ((needed & ~entry) == 0) fits[entry] |= bit(index % 64);
      }
    }
  }

  const std::vector<ScoredMask>& sets() const { return sets_; }

  // Null if no set within `allowed` scores at least `least`.
  const ScoredMask* best_within(Mask allowed, double least = score::kNoScore) const {
    const std::uint64_t* fits = fits_.data();
    for (std::size_t first = 0; first < sets_.size() && sets_[first].score >= least; first += 64) {
      std::uint64_t fitting = ~std::uint64_t{0};
      for (std::size_t nibble = 0; nibble < nibbles_; ++nibble, fits += 16) {
        fitting &= fits[allowed >> 4 * nibble & 15];
      }
      if (fitting == 0) continue;
      const ScoredMask* best = &sets_[first + std::countr_zero(fitting)];
      return best->score >= least ? best : nullptr;
    }
    return nullptr;
  }

 private:
  std::vector<ScoredMask> sets_;
  std::size_t nibbles_;
  // For each 64 sets, each four nodes and each choice among those: the sets that need no others.
  std::vector<std::uint64_t> fits_;
};

}  // namespace pgmkit::learn::search
