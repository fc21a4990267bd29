// The terms of the columns that a basis test takes, and those of them that a question uses.
#pragma once

#include <vector>

#include "learn/independence/pillai.hpp"

namespace pgmkit::learn::independence {

// Of each column, the `lead` and the `optional` terms are tested, and in this order they
// are its first terms. The `alternative` is the raw value.
struct Expansion {
  std::vector<basis::Column> columns;
  basis::Levels groups;
};

// For each column of a question. Curves may take up one row in four, which still finds y = x² in 30
// rows.
inline double affordable_terms(std::size_t given, double spare_rows) {
  constexpr double kRowsPerTerm = 4;
  return spare_rows / (kRowsPerTerm * static_cast<double>(given + 2));
}

// Which of a column's terms a question can afford, numbered from `first`.
struct UsedTerms {
  UsedTerms(const basis::Column& column, basis::Term first, std::size_t given, double spare_rows);

  basis::Terms all;
  TestedTerms tested;
};

}  // namespace pgmkit::learn::independence
