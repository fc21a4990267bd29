// What the bindings of exact engines share: evidence, and room for the answers.
#pragma once

#include "bindings/context.hpp"
#include "bindings/network_columns.hpp"
#include "inference/exact/question.hpp"
#include "model/factor_graph.hpp"

namespace pgmkit::bindings {

// A question's evidence, with the storage that it views.
struct EncodedEvidence {
  // One row. `observed` maps variables to states, and `likelihoods` to arrays of weights.
  EncodedEvidence(const model::FactorGraph& graph, const py::dict& observed,
                  const py::dict& likelihoods)
      : codes(graph.states.size()) {
    for (const std::uint32_t states : graph.states) question.columns.push_back({nullptr, states});
    for (const auto [key, state] : observed) {
      const auto variable = key.cast<Node>();
      count::Column& column = question.columns.at(variable);
      inference::exact::write_code(&codes[variable], column.states, 0, state.cast<std::uint32_t>());
      column.codes = &codes[variable];
    }
    for (const auto [key, value] : likelihoods) {
      const auto weights = value.cast<Reals>();
      const auto variable = key.cast<Node>();
      if (weights.size() != graph.states.at(variable))
        throw py::value_error("need a weight a state");
      question.likelihoods.resize(graph.states.size());
      question.likelihoods[variable] = weights.data();
      arrays.push_back(weights);
    }
  }

  EncodedEvidence(const model::FactorGraph& graph, const py::list& columns, std::size_t rows) {
    question.rows = rows;
    for (const std::uint32_t states : graph.states) {
      const py::object column = columns[question.columns.size()];
      question.columns.push_back(
          column.is_none()
              ? count::Column{nullptr, states}
              : view_columns({arrays.emplace_back(py::array::ensure(column, kAligned))}, {states},
                             rows)[0]);
    }
  }

  inference::exact::Question question;
  std::vector<std::uint16_t> codes;
  std::vector<py::array> arrays;
};

// Reports the share of the question's rows that are done, or of so many `draws`.
template <class Job>
auto run_on_rows(const Context& context, inference::exact::Question& question, Job job,
                 std::size_t draws = 0) {
  std::atomic<std::size_t> rows_done = 0;
  question.rows_done = &rows_done;
  const std::size_t rows = std::max<std::size_t>(draws, question.rows);
  return without_gil(context, job, [&] { return progress_of(rows_done, rows); });
}

// Each row's log weight, and for each target its posteriors or, if `maximises`, its best states.
// Points the question at them.
inline py::tuple room_for_answers(const std::vector<std::uint32_t>& states, const NodeSet& targets,
                                  bool maximises, inference::exact::Question& question) {
  const auto rows = static_cast<py::ssize_t>(question.rows);
  Reals log_weights(rows);
  question.log_weights = log_weights.mutable_data();
  py::list found;
  if (maximises) {
    question.best.resize(states.size());
    for (const Node target : targets) {
      const NewColumns made({states.at(target)}, question.rows);
      question.best[target] = made.storage[0];
      found.append(made.arrays[0]);
    }
  } else if (!targets.empty()) {
    // One block, which NumPy backs with huge pages: first touches would otherwise take most time.
    py::ssize_t cells = 0;
    for (const Node target : targets) cells += states.at(target);
    Reals block(rows * cells);
    double* next = block.mutable_data();
    question.posteriors.resize(states.size());
    for (const Node target : targets) {
      const py::ssize_t width = states[target];
      question.posteriors[target] = std::exchange(next, next + rows * width);
      found.append(Reals({rows, width}, question.posteriors[target], block));
    }
  }
  return py::make_tuple(log_weights, found);
}

}  // namespace pgmkit::bindings
