// Finds tests that tell nothing about the child one by one but much together, as with parity.
#pragma once

#include <cstdint>
#include <vector>

#include "local/tree/leaf_counter.hpp"

namespace pgmkit::local::tree {

// Only leaves with this share of the rows look ahead.
inline constexpr double kMinShareToLookAhead = 1.0 / 8;

struct Lookahead {
  double effort;  // scales the estimated work
  bool scans_parities;
};

// Tries every pair of tests on a leaf, then every triple and so on, and then perhaps larger sets
// that a ParityScan suggests. Returns the first set that pays, and gains more than the best of so
// many would by chance, or none. Its last test brings the gain. `counts` are those of `rows`.
std::vector<std::uint32_t> find_hidden_tests(const LeafCounter& counter, const TestList& list,
                                             RowSpan rows, const LeafCounts& counts,
                                             double split_penalty, Lookahead lookahead,
                                             Worker worker);

}  // namespace pgmkit::local::tree
