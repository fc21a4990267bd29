#include "inference/exact/drawn_query.hpp"

#include <algorithm>

#include "inference/exact/propagation.hpp"

namespace pgmkit::inference::exact {

void answer_for_draws(const Circuit& circuit, const model::FactorGraph& graph,
                      std::span<const double* const> drawn, std::span<double> log_weights,
                      double* joints, double max_bytes, Worker worker) {
  const std::size_t draws = log_weights.size(), cells = graph.factors.back().values.size();
  constexpr std::size_t kTermsWorthThreads = 2'000'000, kTermsPerPass = 500;
  const bool is_long = draws * (circuit.terms + kTermsPerPass) > kTermsWorthThreads;
  const double room = max_bytes / static_cast<double>(32 * (circuit.numbers + circuit.terms));
  const std::size_t tasks = static_cast<std::size_t>(
      std::clamp(room, 1.0, is_long ? static_cast<double>(worker.thread_count()) : 1.0));
  worker.forking_if(is_long).for_each(tasks, [&](std::size_t task, Worker own) {
    model::FactorGraph current = graph;
    Question question;
    for (const std::uint32_t states : graph.states) question.columns.push_back({nullptr, states});
    question.posteriors.resize(graph.states.size() + graph.factors.size());
    for (std::size_t draw = draws * task / tasks; draw < draws * (task + 1) / tasks; ++draw) {
      for (std::size_t factor = 0; factor < drawn.size(); ++factor) {
        std::vector<double>& values = current.factors[factor].values;
        std::copy_n(drawn[factor] + draw * values.size(), values.size(), values.begin());
      }
      question.log_weights = &log_weights[draw];
      question.posteriors.back() = joints + draw * cells;
      propagate(circuit, current, question, nullptr, max_bytes, own.forking_if(false));
    }
  });
}

}  // namespace pgmkit::inference::exact
