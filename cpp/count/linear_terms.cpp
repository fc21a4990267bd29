#include "count/linear_terms.hpp"

namespace pgmkit::count {

std::vector<LinearTerm> terms_of(std::span<const MixedColumn> columns, NodeSpan nodes) {
  std::vector<LinearTerm> terms;
  for (const Node node : nodes) {
    for (std::uint32_t state = 1; state <= columns[node].term_count(); ++state) {
      terms.push_back({node, columns[node], state});
    }
  }
  return terms;
}

const double* RowSet::read(const LinearTerm& term, std::size_t first, std::size_t count,
                           double* buffer) const {
  if (const double* values = term.column.values) {
    if (listed == nullptr) return values + first;
    for (std::size_t index = 0; index < count; ++index) buffer[index] = values[row(first + index)];
    return buffer;
  }
  term.column.categories.visit([&](const auto* codes) {
    for (std::size_t index = 0; index < count; ++index) {
      buffer[index] = codes[row(first + index)] == term.state;
    }
  });
  return buffer;
}

}  // namespace pgmkit::count
