// The E-step of a network of tables.
#pragma once

#include "learn/em/buckets.hpp"

namespace pgmkit::expectation {

// The rows are read once. Families without a gap are counted then, and equal groups of gaps with
// equal surroundings are merged, so a pass visits neither rows nor observed families.
class TableExpectation {
 public:
  // Throws TooDense if it needs more than `most_bytes`.
  TableExpectation(GappyRows rows, double most_bytes, Worker worker);

  // Of the families without a gap. All arrays list the cells of each factor in turn.
  std::vector<double> observed_counts;
  bool is_exact() const { return chains_.empty(); }

  // The counts of the other families, and last their log-likelihood: expected, or those of one
  // draw of all gaps. `logs` are finite, and need not be normalised. Calls must not overlap.
  std::vector<double> pass(const double* logs, bool draws, std::uint64_t seed, Worker worker);

 private:
  struct Case {
    std::uint32_t shape, entry;
    double weight;
    std::size_t chain;  // where its state starts, if it is sampled
  };

  std::vector<double> read_rows(double most_bytes, Worker worker);
  void choose_plans(const std::vector<double>& cases_by_shape, double most_bytes, Worker worker);

  GappyRows rows_;            // only its scopes and states are read after construction
  Catalogue shapes_, cases_;  // a case is a shape's number, then the first cell of each factor
  std::vector<std::optional<BucketPlan>> plans_;  // by shape; none if it is sampled
  std::vector<double> costs_;                     // likewise
  std::vector<Case> work_;                        // sorted by shape
  std::vector<double> ends_;                      // its running cost
  std::vector<std::uint16_t> chains_;
  bool has_burnt_in_ = false;
};

}  // namespace pgmkit::expectation
