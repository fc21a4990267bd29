// The log-likelihood of rows and its gradient in the weights, on a junction tree that is kept.
#pragma once

#include <optional>

#include "inference/exact/circuit.hpp"
#include "inference/exact/question.hpp"
#include "inference/markov/tables.hpp"

namespace pgmkit::inference::markov {

class Likelihood {
 public:
  // The columns and weights must outlive this. Throws TooDense if one evaluation would take more
  // than `max_terms` products, or more than `max_bytes`.
  Likelihood(MarkovNetwork network, std::vector<count::Column> columns,
             std::span<const double> row_weights, double max_terms, double max_bytes,
             Worker worker);

  // The weights are finite. Calls must not overlap.
  double evaluate(std::span<const double> weights, std::span<double> gradient, Worker worker);

  // The weight of the complete rows that meet each feature.
  const std::vector<double>& counts() const { return counts_; }

 private:
  // Adds `weight` times each feature's probability given a row, or given nothing if the row is past
  // the last. Returns `weight` times the log of the total of the tables' product.
  double add_expected(std::size_t row, double weight, std::span<double> totals,
                      Worker worker) const;

  MarkovNetwork network_;
  std::vector<count::Column> columns_;
  std::span<const double> row_weights_;
  double max_bytes_, total_weight_ = 0;
  std::vector<Bundle> bundles_;
  std::vector<std::size_t> incomplete_rows_;
  std::vector<double> counts_;  // of each feature, in the complete rows
  model::FactorGraph graph_;
  std::optional<exact::Circuit> circuit_;  // none if one table has every variable
};

}  // namespace pgmkit::inference::markov
