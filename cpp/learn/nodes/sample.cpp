#include "learn/nodes/sample.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "math/sorted.hpp"

namespace pgmkit::learn::nodes {
namespace {

// Tukey's lambda approximation of the normal quantile, which is close enough for placing knots.
double normal_score(double level) {
  return 4.91 * (std::pow(level, 0.14) - std::pow(1 - level, 0.14));
}

}  // namespace

Distinct::Distinct(std::span<const double> column, std::span<const double> row_weights)
    : of_row(column.size()) {
  std::vector<std::pair<double, std::uint32_t>> sorted(column.size());
  for (std::uint32_t row = 0; row < column.size(); ++row) sorted[row] = {column[row], row};
  std::ranges::stable_sort(sorted, {}, &std::pair<double, std::uint32_t>::first);
  for (const auto& [value, row] : sorted) {
    if (values.empty() || value != values.back()) {
      values.push_back(value);
      weights.push_back(0);
      rows.push_back(0);
    }
    weights.back() += row_weights[row];
    ++rows.back();
    of_row[row] = static_cast<std::uint32_t>(values.size() - 1);
  }
  total_weight = std::accumulate(weights.begin(), weights.end(), 0.0);
  // No value lies further out than an end row of the usual weight would.
  const double margin = 0.5 / std::max(total_weight, static_cast<double>(column.size()));
  double before = 0;
  for (const double weight : weights) {
    const double level = (before + weight / 2) / total_weight;
    scores.push_back(normal_score(std::clamp(level, margin, 1 - margin)));
    before += weight;
  }
}

std::vector<std::size_t> Distinct::spread_out(std::size_t count) const {
  std::vector<std::size_t> chosen(std::min(count, size()));
  std::iota(chosen.begin(), chosen.end(), 0);
  if (count >= size()) return chosen;
  const double step = (scores.back() - scores.front()) / static_cast<double>(count - 1);
  for (std::size_t& index : chosen) {
    const double wanted = scores.front() + step * static_cast<double>(index);
    index = std::min(math::count_below(scores, wanted), size() - 1);
  }
  chosen.back() = size() - 1;
  chosen.erase(std::unique(chosen.begin(), chosen.end()), chosen.end());
  return chosen;
}

}  // namespace pgmkit::learn::nodes
