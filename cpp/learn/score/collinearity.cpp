#include "learn/score/collinearity.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>

#include "local/regression/least_squares.hpp"

namespace pgmkit::learn::score {
namespace {

constexpr double kNearlySingular = 1e-6;  // a share of variance; a rule of thumb

// Whether each term keeps well over that share, given those before it. This blocked Cholesky
// factorisation clears a usual wide table several times as fast as adding one term at a time.
bool is_well_conditioned(const count::CrossProducts& products, Worker worker) {
  constexpr std::size_t kWidth = kernels::kPanelWidth;
  const std::size_t size = products.size(), padded = count::rounded_up(size, kWidth);
  const std::size_t step = padded * kWidth;
  // The upper factor, in panels; and what earlier rows explain of the next few.
  const auto factor = std::make_unique_for_overwrite<double[]>(padded * padded);
  std::vector<double> explained;
  for (std::size_t first = 0; first < size; first += kWidth) {
    worker.checkpoint();
    double* const panels = &factor[first * padded];
    const std::size_t width = padded - first;
    explained.assign(kWidth * width, 0);
    products.kernels().multiply_strip(panels, panels, width / kWidth, step, kWidth, first,
                                      explained.data(), width);
    for (std::size_t i = 0; i < std::min(kWidth, size - first); ++i) {
      const double* correlations = products.row(first + i) + first;
      double* const own = &explained[i * width];
      const double variance = correlations[i] - own[i];
      if (!(variance > 10 * kNearlySingular)) return false;
      const double inverse = 1 / std::sqrt(variance);
      for (std::size_t j = 0; j < width; ++j) own[j] = (correlations[j] - own[j]) * inverse;
      for (std::size_t later = i + 1; later < kWidth; ++later) {
        const double entry = own[later];
        for (std::size_t j = 0; j < width; ++j) explained[later * width + j] += entry * own[j];
      }
      for (std::size_t j = 0; j < width; j += kWidth) {
        std::copy_n(own + j, kWidth, panels + j * padded + (first + i) * kWidth);
      }
    }
  }
  return true;
}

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
  constexpr std::size_t kMinTermsToBlock = 32;
  bool is_plain =
      terms.size() >= kMinTermsToBlock && static_cast<double>(terms.size()) < products.weight();
  for (std::size_t term = 0; is_plain && term < terms.size(); ++term) {
    is_plain = terms[term].column.is_numeric() && products.may_predict(term);
  }
  if (is_plain && is_well_conditioned(products, worker)) return false;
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
    is_nearly_singular |=
        is_added ? fit.last_variance() < kNearlySingular : !products.is_constant(term);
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
