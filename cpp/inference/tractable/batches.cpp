#include "inference/tractable/batches.hpp"

#include "inference/exact/row_tasks.hpp"
#include "inference/tractable/sweep.hpp"
#include "kernels/dispatch.hpp"

namespace pgmkit::inference::tractable {

std::size_t needed_depth(const DecisionDiagram& diagram, const exact::Question& question,
                         NodeSpan others) {
  std::vector<bool> is_named(diagram.states.size());
  for (const Node variable : others) is_named[variable] = true;
  std::size_t depth = diagram.levels.size();
  for (; depth > 0; --depth) {
    const Node variable = diagram.levels[depth - 1].variable;
    if (is_named[variable] || question.columns[variable].codes || question.likelihood(variable) ||
        !question.best.empty() || (!question.posteriors.empty() && question.posteriors[variable])) {
      break;
    }
  }
  return depth;
}

void answer_rows(const DecisionDiagram& diagram, const exact::Question& question,
                 std::string_view kernels, double max_bytes, Worker worker) {
  const bool maximises = !question.best.empty();
  const SweepPlan plan{needed_depth(diagram, question),
                       std::vector<bool>(diagram.states.size(), maximises),
                       maximises || !question.posteriors.empty()};
  std::size_t numbers = Sweep<double, 1>::entries_for_values(diagram, plan) + 2 * diagram.widest;
  for (const std::uint32_t states : diagram.states) numbers += states;
  exact::RowTasks tasks(question, diagram.edges, numbers, max_bytes, true);
  tasks.spread(worker, [&](Worker own) {
    const auto wide = [&] { return Sweep<math::Wide, 1>(diagram, question, plan); };
    if (tasks.lanes() == 1) return tasks.take(Sweep<double, 1>(diagram, question, plan), wide, own);
    tasks.take(Sweep<double, kernels::kCircuitLanes>(diagram, question, plan,
                                                     *kernels::kernels_named(kernels).level),
               wide, own);
  });
}

}  // namespace pgmkit::inference::tractable
