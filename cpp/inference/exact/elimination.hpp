// Variable elimination: each row gets a plan of its own, for just the part that matters to it.
// All throw TooDense if a row needs more than `max_bytes`.
#pragma once

#include "inference/exact/elimination_order.hpp"
#include "inference/exact/question.hpp"

namespace pgmkit::inference::exact {

// Variables without a place in `question.best` are summed out. Posteriors are of variables only.
void eliminate(const model::FactorGraph& graph, const Question& question, double max_bytes,
               Worker worker);

// The joint distribution of some unobserved variables, for a question of one row.
void eliminate_for_joint(const model::FactorGraph& graph, const Question& question,
                         NodeSpan targets, double* joint, double max_bytes, Worker worker);

// The mean size of the plans for a few rows, spread over the question's.
struct PlanSize {
  double steps = 0, terms = 0;
};
PlanSize typical_plan(const model::FactorGraph& graph, const Question& question, Worker worker);

}  // namespace pgmkit::inference::exact
