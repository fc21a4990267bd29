// An upper bound on what the nodes that are not yet placed can add to a score.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "learn/search/mask_list.hpp"

namespace pgmkit::learn::search {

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

}  // namespace pgmkit::learn::search
