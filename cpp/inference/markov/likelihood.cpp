#include "inference/markov/likelihood.hpp"

#include <algorithm>
#include <numeric>

#include "inference/approximate/log_table.hpp"
#include "inference/exact/propagation.hpp"

namespace pgmkit::inference::markov {

Likelihood::Likelihood(MarkovNetwork network, std::vector<count::Column> columns,
                       std::span<const double> row_weights, double max_terms, double max_bytes,
                       Worker worker)
    : network_(std::move(network)),
      columns_(std::move(columns)),
      row_weights_(row_weights),
      max_bytes_(max_bytes),
      bundles_(Layout(network_, false, worker).bundles),
      counts_(network_.weights.size()),
      graph_{network_.states, {}} {
  double cells = 0;
  for (const Bundle& bundle : bundles_) {
    graph_.factors.push_back({bundle.scope, {}});
    cells += cell_count(network_, bundle.scope);
  }
  const exact::Plan plan = exact::make_plan(graph_, {}, true, worker);
  const bool is_one_table = network_.assignments() <= std::max(plan.terms, cells);
  if (is_one_table) {
    bundles_ = {everything(network_)};
    graph_.factors = {{bundles_[0].scope, {}}};
  }
  exact::Question rows;
  rows.columns = columns_;
  std::vector<std::size_t> complete_rows;
  for (std::size_t row = 0; row < row_weights_.size(); ++row) {
    Node variable = 0;
    while (variable < network_.size() && rows.state(variable, row) != exact::kUnobserved)
      ++variable;
    (variable < network_.size() ? incomplete_rows_ : complete_rows).push_back(row);
    total_weight_ += row_weights_[row];
  }
  const double terms = is_one_table ? network_.assignments() : plan.terms + cells;
  const double work = terms * static_cast<double>(1 + incomplete_rows_.size() / 16);
  if (work > max_terms || 32 * terms > max_bytes) throw exact::TooDense(32 * work);

  for (std::size_t index = 0; index < bundles_.size(); ++index) {
    worker.checkpoint();
    const Bundle& bundle = bundles_[index];
    std::vector<double> seen(static_cast<std::size_t>(cell_count(network_, bundle.scope)));
    graph_.factors[index].values.assign(seen.size(), 1);
    for (const std::size_t row : complete_rows) {
      std::size_t cell = 0;
      for (const Node own : bundle.scope) cell = cell * network_.states[own] + rows.state(own, row);
      seen[cell] += row_weights_[row];
    }
    add_feature_totals(network_, bundle, seen, 1, counts_);
  }
  if (!is_one_table) circuit_.emplace(plan, graph_, max_bytes, worker);
}

double Likelihood::evaluate(std::span<const double> weights, std::span<double> gradient,
                            Worker caller) {
  if (weights.size() != counts_.size()) throw std::invalid_argument("need a weight a feature");
  std::ranges::copy(weights, network_.weights.begin());
  double log_scale = 0;
  for (std::size_t index = 0; index < bundles_.size(); ++index) {
    std::vector<double>& cells = graph_.factors[index].values;
    cells = log_table(network_, bundles_[index], caller);
    log_scale += math::softmax(cells);
    // No cell may be zero, as a row with missing values could then be impossible.
    for (double& cell : cells) cell = std::max(cell, 1e-300);
  }
  std::ranges::copy(counts_, gradient.begin());
  double value = std::inner_product(weights.begin(), weights.end(), counts_.begin(), 0.0) +
                 add_expected(row_weights_.size(), -total_weight_, gradient, caller) -
                 total_weight_ * log_scale;

  const std::size_t tasks = std::min<std::size_t>(16, incomplete_rows_.size());
  std::vector totals(tasks, std::vector<double>(weights.size() + 1));
  caller.for_each(tasks, [&](std::size_t task, Worker worker) {
    for (std::size_t at = task; at < incomplete_rows_.size(); at += tasks) {
      worker.checkpoint();
      const double weight = row_weights_[incomplete_rows_[at]];
      totals[task].back() +=
          add_expected(incomplete_rows_[at], weight, totals[task], worker) + weight * log_scale;
    }
  });
  for (const std::vector<double>& own : totals) {
    std::ranges::transform(gradient, own, gradient.begin(), std::plus());
    value += own.back();
  }
  return value;
}

double Likelihood::add_expected(std::size_t row, double weight, std::span<double> totals,
                                Worker worker) const {
  exact::Question question;
  for (const count::Column& column : columns_) {
    const void* const code = column.visit([&](auto* all) -> const void* { return all + row; });
    question.columns.push_back({row < row_weights_.size() ? code : nullptr, column.states});
  }
  std::vector<std::vector<double>> posteriors;
  question.posteriors.resize(network_.size());
  for (const model::Factor& factor : graph_.factors) {
    question.posteriors.push_back(posteriors.emplace_back(factor.values).data());
  }
  double log_total = 0;
  question.log_weights = &log_total;
  if (circuit_) {
    exact::propagate(*circuit_, graph_, question, nullptr, max_bytes_, worker);
  } else {
    std::vector<double>& cells = posteriors[0];
    std::size_t run = cells.size();
    for (Node variable = 0; variable < network_.size(); ++variable) {
      run /= network_.states[variable];
      const std::uint32_t seen = question.state(variable, 0);
      for (std::size_t index = 0; seen != exact::kUnobserved && index * run < cells.size();
           ++index) {
        if (index % network_.states[variable] != seen) std::fill_n(&cells[index * run], run, 0.0);
      }
    }
    const double total = std::accumulate(cells.begin(), cells.end(), 0.0);
    for (double& cell : cells) cell /= total;
    log_total = std::log(total);
  }
  for (std::size_t index = 0; index < bundles_.size(); ++index) {
    add_feature_totals(network_, bundles_[index], posteriors[index], weight, totals);
  }
  return weight * log_total;
}

}  // namespace pgmkit::inference::markov
