#include "learn/score/collinearity.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "local/regression/least_squares.hpp"

namespace pgmkit::learn::score {
namespace {

// The columns that the last regression cannot do without.
NodeSet needed_columns(std::span<const count::LinearTerm> terms,
                       local::regression::LeastSquares& fit) {
  const auto examined = fit.examine_predictors();
  std::set<Node> needed;
  for (std::size_t index = 0; index < examined.size(); ++index) {
    const auto [coefficient, variance] = examined[index];
    if (coefficient * coefficient * variance > math::kCollinearShare) {
      needed.insert(terms[fit.predictors()[index]].node);
    }
  }
  return {needed.begin(), needed.end()};
}

}  // namespace

bool Collinearity::examine(std::span<const count::LinearTerm> terms,
                           const count::CrossProducts& products, Worker worker,
                           bool with_constants) {
  // Indicators go first, so that a number that they determine is found wherever it stands.
  std::vector<std::size_t> order(terms.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_partition(order, [&](auto term) { return !terms[term].column.is_numeric(); });
  std::ranges::stable_partition(order, [&](auto term) { return products.may_predict(term); });
  local::regression::LeastSquares fit;
  fit.reset(products);
  bool is_nearly_singular = false;
  std::size_t kept = 0;
  for (const std::size_t term : order) {
    worker.checkpoint();
    fit.truncate(kept);
    const bool is_saturated = static_cast<double>(fit.predictors().size() + 1) >= products.weight();
    const bool is_added = !is_saturated && fit.add(term);
    kept += !is_saturated && products.may_predict(term);
    is_nearly_singular |= is_added ? fit.last_variance() < 1e-6 : !products.is_constant(term);
    if (is_added || !terms[term].column.is_numeric()) continue;
    const double* correlations = products.row(term);
    const double* twin = std::find_if(correlations, correlations + term, [](double correlation) {
      return 1 - correlation * correlation < math::kCollinearShare;
    });
    if (products.is_constant(term)) {
      if (with_constants) note(terms[term].node, {});
    } else if (twin != correlations + term) {
      note(terms[term].node, {terms[twin - correlations].node});
    } else if (!is_saturated) {
      note(terms[term].node, needed_columns(terms, fit));
    } else {
      const std::lock_guard lock(mutex_);
      findings_.has_too_few_rows = true;
    }
  }
  return is_nearly_singular;
}

void Collinearity::note(Node column, NodeSet determined_by) {
  const std::lock_guard lock(mutex_);
  findings_.functions.emplace(column, std::move(determined_by));
}

Collinearity::Findings Collinearity::take() {
  const std::lock_guard lock(mutex_);
  return std::exchange(findings_, {});
}

}  // namespace pgmkit::learn::score
