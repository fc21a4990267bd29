#include "learn/score/basis/residuals.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace pgmkit::learn::score::basis {

double sum_of_products(std::span<const double> first, std::span<const double> second) {
  constexpr std::size_t kLanes = 8;
  double sums[kLanes] = {};
  std::size_t index = 0;
  for (; index + kLanes <= first.size(); index += kLanes) {
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      sums[lane] += first[index + lane] * second[index + lane];
    }
  }
  for (; index < first.size(); ++index) sums[0] += first[index] * second[index];
  return std::accumulate(sums, sums + kLanes, 0.0);
}

SampledRows::SampledRows(const Basis& basis, const count::RowSet& rows, Moments moments,
                         Worker worker)
    : moments_(std::move(moments)), values_(basis.size() * rows.size) {
  for (std::size_t index = 0; index < rows.size; ++index) weights_.push_back(rows.weight(index));
  for (std::size_t first = 0; first < size(); first += Basis::kRowsAtOnce) {
    worker.checkpoint();
    const std::size_t count = std::min(Basis::kRowsAtOnce, size() - first);
    basis.expand(rows, first, count, values_.data() + first, size());
  }
  const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  for (Term term = 0; term < basis.size(); ++term) {
    const double mean = sum_of_products(values(term), weights_) / total;
    for (double& value : std::span(&values_[term * size()], size())) value -= mean;
  }
}

std::vector<double> SampledRows::residuals(const Factor& fit, std::size_t place) const {
  const std::span<const double> own = values(fit.terms[place]);
  const std::vector<double>& scales = fit.moments().scales;
  std::vector<double> left(own.begin(), own.end());
  if (scales[fit.terms[place]] == 0) return std::vector<double>(size());
  const std::vector<double> coefficients = fit.coefficients(place);
  for (std::size_t index = 0; index < fit.rank(); ++index) {
    const Term term = fit.pivot_term(index);
    const double slope = coefficients[index] * scales[term] / scales[fit.terms[place]];
    const std::span<const double> predictor = values(term);
    for (std::size_t row = 0; row < size(); ++row) left[row] -= slope * predictor[row];
  }
  return left;
}

Spread SampledRows::spread(const Factor& fit, const Response& response) const {
  std::vector<double> sizes = residuals(fit, 0);
  for (double& value : sizes) value = std::abs(value);
  const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
  const double mean = sum_of_products(sizes, weights_) / total;
  double squares = 0;
  for (std::size_t row = 0; row < size(); ++row) {
    squares += weights_[row] * (sizes[row] - mean) * (sizes[row] - mean);
  }
  const bool is_rounding = squares <= 10 * kMinPivot * total;
  double fourths = 0;
  const double scale = is_rounding ? 0 : 1 / std::sqrt(squares);
  for (std::size_t row = 0; row < size(); ++row) {
    const double standard = (sizes[row] - mean) * scale;
    sizes[row] = standard * weights_[row];
    fourths += sizes[row] * standard * standard * standard;
  }
  return {std::move(sizes), tails_of(fourths * total), response.entropies[0]};
}

double SampledRows::spread_gain(const Basis& basis, const Spread& spread, NodeSpan others,
                                NodeSpan tested, Penalty penalty) const {
  Factor factor;
  const auto lay_out = [&](NodeSpan nodes) {
    for (const Node node : nodes) {
      for (const Term term : basis.columns[node].spread) factor.terms.push_back(term);
    }
    return factor.terms.size();
  };
  const std::size_t first_tested = lay_out(others), end = lay_out(tested);
  factor.reset(moments_);
  std::vector<double> projections;
  double left = 1, before = 1, added = 0, kurtosis = 0;
  for (std::size_t place = first_tested; place < end; ++place) {
    kurtosis = std::max(kurtosis, basis.kurtosis(factor.terms[place]));
  }
  for (std::size_t place = 0; place < end; ++place) {
    if (!factor.pivot(place)) continue;
    const Term term = factor.terms[place];
    double rest = sum_of_products(spread.weighted, values(term)) * moments_.scales[term];
    for (std::size_t index = 0; index < projections.size(); ++index) {
      rest -= factor.row(index)[place] * projections[index];
    }
    projections.push_back(rest / factor.row(projections.size())[place]);
    left = std::max(left - projections.back() * projections.back(), kMinPivot);
    if (place < first_tested) before = left;
    added += place >= first_tested;
  }
  const double rows_left = std::max(moments_.rows - static_cast<double>(factor.rank()) - 2, 0.0);
  return rows_left * gain_per_row(left / before, spread.entropy) - penalty.block(added) -
         penalty.coincidence(spread.tails * tails_of(kurtosis), spread.entropy, penalty.per_arc);
}

}  // namespace pgmkit::learn::score::basis
