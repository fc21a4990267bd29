// The default test of numeric and ordinal columns. Each column is a few functions of its ranks or
// states, and those of x and y are correlated after a regression on those of the given columns.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "learn/independence/row_test.hpp"
#include "learn/independence/sample.hpp"

namespace pgmkit::learn::independence {

// A scan needs no better answer than one below this, which has a margin under the usual levels.
inline constexpr double kScreenedLogP = -7;

class BasisTest {
 public:
  // It borrows the sample. With `shares_work`, one matrix answers most questions.
  BasisTest(const Sample& sample, Expansion expansion, bool shares_work, Worker worker);

  bool has_groups() const { return expansion_.groups.count > 0; }
  bool is_ordinal(Node node) const { return expansion_.columns[node].is_ordered; }

  // `rows` are those that may be used, or null for all. The answer is provisional: it takes the
  // given columns to act additively, and the residuals to be normal.
  Answer ask(const Question& question, const std::vector<std::uint32_t>* rows, Worker worker);

  // For a question that would read the rows: a provisional answer from the shared matrix, if that
  // shows more dependence than its rough columns could have made up.
  std::optional<Answer> screen(const Question& question, Worker worker);

  // The weaker of the first answer and of one from the rows, which assumes neither.
  Answer confirm(const Question& question, const std::vector<std::uint32_t>* rows, Worker worker);

 private:
  struct alignas(128) Scratch {
    Residuals residuals;
    Design::Storage storage;
    basis::Terms given;
  };

  count::RowSet row_set(const std::vector<std::uint32_t>* rows) const;
  bool is_between_groups(const Question& question) const;
  const basis::Moments* exact_moments(const Question& question) const;
  Trace shared_trace(const Question& question, const basis::Moments& moments, Worker worker);
  Trace additive_trace(const Question& question, const std::vector<std::uint32_t>* rows,
                       Worker worker);
  RowFit fit_on(const Question& question, const count::RowSet& rows, bool has_interactions,
                bool keeps_residuals, Worker worker);

  const Sample& sample_;
  const Expansion expansion_;
  std::vector<std::uint32_t> weighted_rows_;
  std::vector<bool> is_group_level_;                         // by column
  std::vector<UsedTerms> all_terms_;                         // by column, numbered as in the matrix
  std::optional<basis::Moments> moments_;                    // within the groups
  std::vector<std::optional<basis::Moments>> within_label_;  // by column, if it has many states
  std::vector<double> rough_share_;  // by column, of the rows that the matrix has only roughly
  double spare_rows_ = 0;
  std::vector<Scratch> scratch_;
};

}  // namespace pgmkit::learn::independence
