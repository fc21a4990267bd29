// Scores families by subtraction, after summing terms once over the table of every set of columns.
#pragma once

#include <memory>

#include "count/table.hpp"
#include "learn/score/local_scorer.hpp"
#include "learn/score/table_bounds.hpp"

namespace pgmkit::learn::score {

// The likelihood scores, qNML and BDeu are differences of a function of sets. Null for other
// scores, or if the sets outnumber the families. Families beyond the plan go to `fallback`.
std::unique_ptr<LocalScorer> make_set_scorer(const count::Table& table, TableScore score,
                                             TableBounds& bounds, LocalScorer& fallback,
                                             const EnumerationPlan& plan, Worker worker);

}  // namespace pgmkit::learn::score
