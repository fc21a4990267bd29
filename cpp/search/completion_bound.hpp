// An upper bound on what the nodes that are not yet placed can add to a score.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "score/local_scorer.hpp"

namespace pgmkit {

using Mask = std::uint64_t;

constexpr Mask bit(std::size_t index) { return Mask{1} << index; }

struct ScoredMask {
  Mask parents;
  double score;
};
using MaskList = std::vector<ScoredMask>;  // best first

// Null if no set within `allowed` scores at least `least`.
inline const ScoredMask* best_within(const MaskList& list, Mask allowed, double least = kNoScore) {
  for (const ScoredMask& set : list) {
    if (set.score < least) break;
    if ((set.parents & ~allowed) == 0) return &set;
  }
  return nullptr;
}

// Splits the nodes in two and solves each half exactly, ignoring only the cycles that pass through
// both: the static pattern database of Yuan & Malone (2012).
class CompletionBound {
 public:
  CompletionBound(const std::vector<MaskList>& lists, Worker worker);

  double after(Mask placed) const {
    Mask packed = 0;
    for (const auto& by_byte : repack_) packed |= by_byte[placed & 255], placed >>= 8;
    return halves_[0][packed & 0xffffffff] + halves_[1][packed >> 32];
  }

 private:
  std::vector<std::array<Mask, 256>> repack_;  // moves each half's bits into a 32-bit word
  std::array<std::vector<double>, 2> halves_;  // by the half's placed nodes
};

}  // namespace pgmkit
