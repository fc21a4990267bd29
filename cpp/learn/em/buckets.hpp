// Exact inference on one group of categorical missing values, by bucket elimination (Dechter 1999).
// It works on logarithms, so that a node may have thousands of observed children.
#pragma once

#include <cstdint>
#include <vector>

#include "learn/em/patterns.hpp"
#include "math/variates.hpp"

namespace pgmkit::learn::em {

// A pattern's unknowns by their places, and how each moves through the cells of each factor.
struct Strides {
  struct AxisStride {
    Node unknown;
    std::uint32_t stride;
  };

  void read(const Pattern& pattern, const IncompleteRows& rows);
  std::size_t factors() const { return starts.size() - 1; }
  std::span<const AxisStride> of(std::size_t factor) const {
    return {strides.data() + starts[factor], strides.data() + starts[factor + 1]};
  }

  std::vector<std::uint32_t> states, starts;
  std::vector<AxisStride> strides;
};

// It holds strides, not cells, so it is small however large its buckets are.
class BucketPlan {
 public:
  // Gives up, with infinite terms, rather than pass `max_terms`.
  BucketPlan(const Strides& strides, double max_terms, Worker worker);

  double terms = 0;  // the numbers that one pass reads
  double bytes() const { return 64.0 + 4.0 * static_cast<double>(words_.size()); }

 private:
  friend class BucketPass;

  // For each bucket: how many axes, kept axes and inputs; each axis's states, the kept ones first;
  // then each input's source and its strides. Sources are the factors, then the buckets' messages.
  std::vector<std::uint32_t> words_;
};

// One thread's working memory. A row's evidence is the first cell of each factor that agrees with
// it, among the cells of all tables.
class BucketPass {
 public:
  void load(const BucketPlan& plan, std::size_t factors);

  // The log-probability of the evidence.
  double collect(const double* logs, NodeSpan first_cells);

  // Shares `weight` among the cells, in proportion to their probability in the last `collect`; or
  // with `variates`, as so many independent draws would.
  void distribute(double weight, NodeSpan first_cells, double* counts, math::Variates* variates);

 private:
  struct Bucket {
    std::size_t kept, summed, inputs;
    std::size_t first_input, first_index, first_cell, first_message;
  };

  std::size_t factors_ = 0;
  std::vector<Bucket> buckets_;
  std::vector<std::uint32_t> sources_, indices_;
  std::vector<double> cells_, messages_;
};

}  // namespace pgmkit::learn::em
