#include "inference/exact/propagation.hpp"

#include "inference/exact/pass.hpp"
#include "inference/exact/row_tasks.hpp"

namespace pgmkit::inference::exact {

void propagate(const Circuit& circuit, const model::FactorGraph& graph, const Question& question,
               const kernels::CircuitLoops* loops, double max_bytes, Worker worker) {
  if (circuit.is_always_zero()) {
    std::fill_n(question.log_weights, question.rows, -std::numeric_limits<double>::infinity());
    return;
  }
  const double spare_bytes =
      max_bytes - static_cast<double>(circuit.terms * sizeof(kernels::Term) + circuit.numbers * 4);
  RowTasks tasks(question, circuit.terms, circuit.numbers, spare_bytes, loops != nullptr);
  tasks.spread(worker, [&](Worker own) {
    const auto wide = [&] { return Pass<math::Wide, 1>(circuit, graph, question); };
    if (tasks.lanes() == 1) return tasks.take(Pass<double, 1>(circuit, graph, question), wide, own);
    tasks.take(Pass<double, kernels::kCircuitLanes>(circuit, graph, question, *loops), wide, own);
  });
}

}  // namespace pgmkit::inference::exact
