// Likelihoods, posteriors and best completions of many rows, each by passes over a diagram.
#pragma once

#include <string_view>

#include "inference/exact/question.hpp"
#include "inference/tractable/decision_diagram.hpp"

namespace pgmkit::inference::tractable {

// Several rows go at once, on several threads, as far as `max_bytes` leaves room. Neither that
// nor the kernels change any answer.
void answer_rows(const DecisionDiagram& diagram, const exact::Question& question,
                 std::string_view kernels, double max_bytes, Worker worker);

}  // namespace pgmkit::inference::tractable
