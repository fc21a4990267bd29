// One query, compiled once and answered under many draws of the tables.
#pragma once

#include <span>

#include "inference/exact/circuit.hpp"

namespace pgmkit::inference::exact {

// The joint distribution of the last factor's variables. The circuit must have been compiled from
// `graph` with no zeros. drawn[k] holds draws x cells for factor k; later factors never change.
// Writes draws x cells to `joints`, and each draw's log weight, which is -inf if it has no answer.
void answer_for_draws(const Circuit& circuit, const model::FactorGraph& graph,
                      std::span<const double* const> drawn, std::span<double> log_weights,
                      double* joints, double max_bytes, Worker worker);

}  // namespace pgmkit::inference::exact
