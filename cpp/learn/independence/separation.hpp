// PC's batches of tests. No result depends on the order of the work, or on the threads.
#pragma once

#include <limits>
#include <span>

#include "learn/independence/ci_tester.hpp"
#include "learn/independence/conditioning.hpp"

namespace pgmkit::learn::independence {

// The log p-value of no test at all.
inline constexpr double kUntested = -std::numeric_limits<double>::infinity();

// Fills the square matrix with the log p-value of each pair, given nothing.
void test_pairs(CiTester& tester, double* log_p, Worker worker);

// Looks for a set of `order` nodes that separates each pair. Writes the largest log p-value met,
// the set if there is one, and whether any test was informative, so that larger sets may be.
void separate(CiTester& tester, const Conditioning& conditioning, std::span<const Pair> pairs,
              std::size_t order, double* log_p, Node* sets, bool* is_open, Worker worker);

// Looks for a set of `order` common neighbours given which a pair cannot be tested, as when they
// determine one of the two. Writes the set with the least sum of ranks, and whether there is one.
void find_substitutes(CiTester& tester, const Conditioning& conditioning,
                      std::span<const Pair> pairs, std::size_t order, const Node* ranks, Node* sets,
                      bool* has_one, Worker worker);

// Of the sets that separate a triple's ends: those with its middle, and those without.
struct Votes {
  double with = 0, without = 0;
  // The log p-values once the middle is taken from, or added to, the best of the smallest sets.
  double taken = 0, added = 0;
};

// The sets that have a vote. The arrays go by triple.
struct VoteOptions {
  const std::uint32_t* max_orders;
  std::size_t max_sets;  // of each size, at each end
  // To try if no other separates the ends: rows of this width, padded with kNoNode.
  const Node* known_sets;
  std::size_t width;
};

// Adjacent triples with the same ends share tests.
void vote(CiTester& tester, const Conditioning& conditioning, std::span<const Triple> triples,
          const VoteOptions& vote_options, Votes* votes, Worker worker);

}  // namespace pgmkit::learn::independence
