// The most probable states of some variables, with the others summed out.
#pragma once

#include "inference/exact/question.hpp"
#include "inference/tractable/decision_diagram.hpp"

namespace pgmkit::inference::tractable {

// Fills the question's `best` columns for its one row, and makes its log weight -inf if the
// evidence is impossible. One pass is enough if no summed variable comes before a target;
// otherwise this is a search, which returns false once it has followed `max_steps` more edges.
bool marginal_map(const DecisionDiagram& diagram, const exact::Question& question,
                  std::size_t max_steps, Worker worker);

}  // namespace pgmkit::inference::tractable
