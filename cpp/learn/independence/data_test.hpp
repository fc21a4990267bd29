// Sends each question to the test for its columns' types, on the rows that can answer it.
#pragma once

#include <memory>
#include <optional>

#include "learn/independence/basis_test.hpp"
#include "learn/independence/sample.hpp"
#include "learn/independence/tally.hpp"

namespace pgmkit::learn::independence {

// Columns that none of these takes get the likelihood-ratio test.
struct TestChoice {
  TableStatistic for_tables;
  bool has_fisher_z;                   // for numeric columns
  std::optional<Expansion> expansion;  // for all but nominal columns without groups
};

// A question uses the rows without a missing value in its columns. Those where only x was set, only
// y, or neither are tested apart and the statistics added, and those where both were set are left
// out. With `shares_work`, all columns are prepared at once, which pays if there are many
// questions.
std::unique_ptr<Test> make_data_test(Sample sample, TestChoice choice, bool shares_work,
                                     Worker worker);

}  // namespace pgmkit::learn::independence
