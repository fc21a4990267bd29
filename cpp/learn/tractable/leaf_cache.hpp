// Every leaf that a search has met, with its counts and its best tests. None depends on the order.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <unordered_map>
#include <vector>

#include "learn/tractable/sample.hpp"
#include "local/tree/lookahead.hpp"

namespace pgmkit::learn::tractable {

using LeafId = std::uint32_t;

// What splitting a leaf costs on top of a split's penalty, as it has more than two states to fit.
double surcharge(std::span<const double> counts);

struct CachedLeaf {
  struct Candidate {
    std::uint32_t test;  // in the child's list
    float gain;          // less the surcharge
  };

  Node child;
  LeafId parent;  // a root is its own
  Step step;
  std::vector<double> counts;
  double log_likelihood, surcharge;
  std::vector<Candidate> candidates;  // only tests that gain more than the least penalty
  std::size_t rows;
  std::shared_ptr<const local::tree::LeafCounts>
      by_test;  // kept only where counting again would cost more
};

// A variable's number is also that of its tree's root.
class LeafCache {
 public:
  LeafCache(const Sample& sample, double min_penalty, Worker worker);

  const Sample& sample() const { return *sample_; }
  const CachedLeaf& operator[](LeafId leaf) const { return leaves_[leaf]; }
  std::uint64_t work() const { return work_; }

  // Valid until the next call of anything here.
  Path path_to(LeafId leaf);

  // The child whose rows pass; the next number is the other.
  LeafId split(LeafId leaf, local::tree::StateTest test, Worker worker);

  // The log-likelihood that came with the split whose first child this is, less the surcharge.
  double gain(LeafId first) const {
    const CachedLeaf& parent = leaves_[leaves_[first].parent];
    return leaves_[first].log_likelihood + leaves_[first + 1].log_likelihood -
           parent.log_likelihood - parent.surcharge;
  }

  // Tests of these variables that only pay together, if there are any.
  const std::vector<local::tree::StateTest>& hidden_tests(LeafId leaf, const NodeSet& variables,
                                                          Worker worker);

 private:
  void count(Node child, local::tree::RowSpan rows, Worker worker);
  void add(Node child, LeafId parent, Step step, const local::tree::LeafCounts& counts,
           std::size_t rows, Worker worker);
  void add_by_counting(LeafId leaf, local::tree::StateTest test, Worker worker);
  void add_by_subtracting(LeafId leaf, local::tree::StateTest test, Worker worker);
  void select_rows(Path path);

  const Sample* sample_;
  double min_penalty_;
  std::deque<CachedLeaf> leaves_;
  std::unordered_map<std::uint64_t, LeafId> first_children_;
  std::map<std::pair<LeafId, NodeSet>, std::vector<local::tree::StateTest>> hidden_;
  std::uint64_t work_ = 0;
  std::size_t kept_counts_ = 0;

  std::vector<Step> path_;
  std::vector<std::uint64_t> bits_;
  std::vector<std::uint32_t> rows_;
  local::tree::LeafCounts counts_, rest_;
};

}  // namespace pgmkit::learn::tractable
