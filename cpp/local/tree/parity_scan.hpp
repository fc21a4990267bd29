// Guesses which sets of tests tell about the child through their parity, from a few hundred rows.
// A set costs about a nanosecond, where counting its cells would take a pass over the rows.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "local/tree/leaf_counter.hpp"

namespace pgmkit::local::tree {

class ParityScan {
 public:
  static constexpr double kWorkPerSet = 1;

  // Those that split the leaf about evenly. Without any other, a parity shows in the rest.
  static std::vector<std::uint32_t> even_tests(const LeafCounts& counts);

  // `counts` are those of `rows`, among which the child must vary.
  ParityScan(const LeafCounter& counter, const TestList& list, RowSpan rows,
             const LeafCounts& counts, std::span<const std::uint32_t> tests, Worker worker);

  // The set of so many tests whose parity says most about the child's usual state. It is empty
  // unless that stands out among so many `sets`.
  std::vector<std::uint32_t> best(std::size_t size, double sets);

 private:
  // A bit for each sampled row. Even words have rows in the usual state, and odd words the others.
  using Bits = std::array<std::uint64_t, 8>;

  void descend(const Bits& parity, std::size_t first, std::size_t more);

  const kernels::Kernels& kernels_;
  const std::span<const std::uint32_t> tests_;
  const Worker worker_;
  std::vector<Bits> passing_;
  std::vector<std::uint64_t> heads_;  // the first two words of each, which rule out most sets
  std::vector<std::uint32_t> chosen_, best_;
  double best_excess_ = 0;
};

}  // namespace pgmkit::local::tree
