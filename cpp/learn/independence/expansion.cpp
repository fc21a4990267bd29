#include "learn/independence/expansion.hpp"

#include <algorithm>

namespace pgmkit::learn::independence {

UsedTerms::UsedTerms(const basis::Column& column, basis::Term first, std::size_t given,
                     double spare_rows) {
  if (column.size() == 0) return;
  tested.leads = column.lead.terms.size();
  const double affordable = affordable_terms(given, spare_rows);
  const auto count = static_cast<basis::Term>(
      std::clamp<double>(affordable, static_cast<double>(tested.leads), column.size()));
  std::size_t tested_count = tested.leads;
  for (const basis::Block& block : column.optional) tested_count += block.terms.size();
  for (basis::Term term = 0; term < count; ++term) {
    all.push_back(first + term);
    if (term < tested_count) tested.terms.push_back(first + term);
  }
  if (column.alternative && given > 0) {
    tested.raw = {first + column.alternative->block.terms[0] - column.first};
  }
}

}  // namespace pgmkit::learn::independence
