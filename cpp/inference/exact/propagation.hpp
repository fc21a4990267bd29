// Answers a question for all its rows on one compiled circuit.
#pragma once

#include "inference/exact/circuit.hpp"
#include "inference/exact/question.hpp"

namespace pgmkit::inference::exact {

// `graph` gives the values. With `loops`, several rows go at once if `max_bytes` leaves room.
// Neither that nor the threads change any answer.
void propagate(const Circuit& circuit, const model::FactorGraph& graph, const Question& question,
               const kernels::CircuitLoops* loops, double max_bytes, Worker worker);

}  // namespace pgmkit::inference::exact
