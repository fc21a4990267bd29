// The E-step of a network of tables.
#pragma once

#include "learn/em/buckets.hpp"

namespace pgmkit::learn::em {

// The rows are read once. Families without a missing value are counted then, and equal groups of
// missing values with equal surroundings are merged, so a pass visits neither rows nor observed
// families.
class TableExpectation {
 public:
  // Throws TooDense if it needs more than `max_bytes`.
  TableExpectation(IncompleteRows rows, double max_bytes, Worker worker);

  // Of the families without a missing value. All arrays list the cells of each factor in turn.
  std::vector<double> observed_counts;
  bool is_exact() const { return chains_.empty(); }

  // The counts of the other families, and last their log-likelihood: expected, or those of one
  // draw of all missing values. `logs` are finite, and need not be normalised. Calls must not
  // overlap.
  std::vector<double> pass(const double* logs, bool draws, std::uint64_t seed, Worker worker);

 private:
  struct Case {
    std::uint32_t pattern, entry;
    double weight;
    std::size_t chain;  // where its state starts, if it is sampled
  };

  std::vector<double> read_rows(double max_bytes, Worker worker);
  void choose_plans(const std::vector<double>& cases_by_pattern, double max_bytes, Worker worker);

  IncompleteRows rows_;  // only its scopes and states are read after construction
  ListNumbering patterns_,
      cases_;  // a case is a pattern's number, then the first cell of each factor
  std::vector<std::optional<BucketPlan>> plans_;  // by pattern; none if it is sampled
  std::vector<double> costs_;                     // likewise
  std::vector<Case> work_;                        // sorted by pattern
  std::vector<double> ends_;                      // its running cost
  std::vector<std::uint16_t> chains_;
  bool has_burnt_in_ = false;
};

}  // namespace pgmkit::learn::em
