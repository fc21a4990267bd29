// Finds tests that tell nothing about the child one by one but much together, as with parity.
#pragma once

#include <cstdint>
#include <vector>

#include "tree/leaf_counter.hpp"

namespace pgmkit {

struct HiddenTests {
  std::vector<std::uint32_t> tests;  // empty if none were found; the last one brings the gain
  double gain = 0;                   // of splitting on them all, less the penalties
};

// Tries every pair of tests on a leaf, then every triple and so on, while that takes no more than
// about `work` nanoseconds by a fixed estimate. A set must gain more than the best of so many would
// by chance. `counts` are those of `rows`.
HiddenTests find_hidden_tests(const LeafCounter& counter, const TestList& list, RowSpan rows,
                              const LeafCounts& counts, double split_penalty, double work,
                              Worker worker);

}  // namespace pgmkit
