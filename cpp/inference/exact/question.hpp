// What exact inference is given for some rows, and where it writes its answers.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/node.hpp"
#include "count/column.hpp"

namespace pgmkit::inference::exact {

inline constexpr std::uint32_t kUnobserved = UINT32_MAX;

struct Question {
  std::size_t rows = 1;
  // By variable. A code that is not a state is a missing value, and so is every row of a null
  // column.
  std::vector<count::Column> columns;
  // Soft evidence for all rows: empty, or by variable null or a weight for each state.
  std::vector<const double*> likelihoods;

  // For each row, the log of the total weight of its evidence, or of its best completion.
  // If that is -inf, the row's other answers mean nothing.
  double* log_weights = nullptr;
  // Empty, or by variable and then perhaps by factor: null, or room for rows x cells.
  std::vector<double*> posteriors;
  // Empty, or by variable: null, or a column for its state in each row's best completion.
  // Not to be asked for together with posteriors.
  std::vector<void*> best;
  std::atomic<std::size_t>* rows_done = nullptr;

  std::uint32_t state(Node variable, std::size_t row) const {
    const count::Column& column = columns[variable];
    if (!column.codes) return kUnobserved;
    const std::uint32_t code =
        column.visit([&](auto* codes) -> std::uint32_t { return codes[row]; });
    return code < column.states ? code : kUnobserved;
  }

  const double* likelihood(Node variable) const {
    return likelihoods.empty() ? nullptr : likelihoods[variable];
  }
};

inline void write_code(void* column, std::uint32_t states, std::size_t row, std::uint32_t code) {
  if (states <= count::kMaxOneByteStates) {
    static_cast<std::uint8_t*>(column)[row] = static_cast<std::uint8_t>(code);
  } else {
    static_cast<std::uint16_t*>(column)[row] = static_cast<std::uint16_t>(code);
  }
}

}  // namespace pgmkit::inference::exact
