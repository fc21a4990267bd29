// The distribution of h(Y) in a location-scale transformation model, tilted by class as in
// Lindsey's method for conditional densities (Gao & Hastie 2022).
#pragma once

#include <algorithm>

#include "math/sorted.hpp"
#include "model/logistic_intervals.hpp"
#include "model/semiparametric.hpp"

namespace pgmkit::model {

// Of at most kTreeRows rows.
class LatentRows {
 public:
  void evaluate(const Semiparametric& parts, const kernels::Kernels& kernels, const Rows& rows,
                const count::Axes& family, count::RowBlock block) {
    edges_ = parts.class_edges;
    features_.resize(family.size() * kernels::kTreeRows);
    parts.predictor.evaluate(rows, family, block, features_.data(), locations_, scales_);
    sum_trees(parts.location_scale, kernels, block.size);
    inverse_scales_.resize(block.size);
    for (std::size_t row = 0; row < block.size; ++row) {
      constexpr double kMax = Semiparametric::kMaxLogScale;
      locations_[row] += sums_[2 * row];
      inverse_scales_[row] = -std::clamp<double>(sums_[2 * row + 1], -kMax, kMax);
    }
    exponentiate(kernels, inverse_scales_);
    for (std::size_t row = 0; row < block.size; ++row) inverse_scales_[row] /= scales_[row];
    if (!edges_.empty()) tilt(parts.tilt, kernels, block.size);
  }

  double inverse_scale(std::size_t row) const { return inverse_scales_[row]; }
  double standardised(std::size_t row, double threshold) const {
    return (threshold - locations_[row]) * inverse_scales_[row];
  }

  // What tilting multiplies the probability of an interval within one class by.
  double factor(std::size_t row, double high) const {
    if (edges_.empty()) return 1;
    return factors_[row * classes() + math::count_below(edges_, high)] / totals_[row];
  }

  double cdf(std::size_t row, double threshold) const {
    const double plain = 1 / (1 + std::exp(-standardised(row, threshold)));
    if (edges_.empty()) return plain;
    const std::size_t own = math::count_below(edges_, threshold);
    double sum = 0;
    for (std::size_t at = 0; at < own; ++at) sum += mass(row, at);
    sum += factors_[row * classes() + own] * (plain - start(row, own));
    return std::clamp(sum / totals_[row], 0.0, 1.0);
  }

  double quantile(std::size_t row, double level) const {
    if (!edges_.empty()) {
      double left = level * totals_[row];
      std::size_t own = 0;
      for (; own < edges_.size() && left > mass(row, own); ++own) left -= mass(row, own);
      level = start(row, own) + left / factors_[row * classes() + own];
    }
    level = std::clamp(level, 0x1p-60, 1 - 0x1p-53);
    return locations_[row] + std::log(level / (1 - level)) / inverse_scales_[row];
  }

 private:
  std::size_t classes() const { return edges_.size() + 1; }
  double start(std::size_t row, std::size_t own) const {
    return own == 0 ? 0 : ends_[row * classes() + own - 1];
  }
  double mass(std::size_t row, std::size_t own) const {
    return factors_[row * classes() + own] * (ends_[row * classes() + own] - start(row, own));
  }

  void sum_trees(const ObliviousTrees& trees, const kernels::Kernels& kernels, std::size_t count) {
    sums_.assign(count * trees.outputs, 0);
    kernels.boosting->add_trees(trees.view(), features_.data(), count, sums_.data());
  }

  void tilt(const ObliviousTrees& trees, const kernels::Kernels& kernels, std::size_t count) {
    sum_trees(trees, kernels, count);
    const std::size_t size = classes();
    factors_.resize(count * size);
    ends_.resize(count * size);
    for (std::size_t row = 0; row < count; ++row) {
      std::copy_n(&sums_[row * trees.outputs], size, &factors_[row * size]);
      for (std::size_t at = 0; at + 1 < size; ++at) {
        ends_[row * size + at] = -standardised(row, edges_[at]);
      }
      ends_[row * size + size - 1] = -kUnbounded;
    }
    exponentiate(kernels, factors_);
    exponentiate(kernels, ends_);
    for (double& end : ends_) end = 1 / (1 + end);
    for (std::size_t row = 0; row < count; ++row) {
      double total = 0;
      for (std::size_t at = 0; at < size; ++at) total += mass(row, at);
      totals_[row] = total;
    }
  }

  std::span<const double> edges_;
  std::vector<double> features_, inverse_scales_;
  std::vector<double> factors_, ends_;  // by row and class: the tilt, and F at the class's end
  std::vector<float> sums_;
  double locations_[kernels::kTreeRows], scales_[kernels::kTreeRows], totals_[kernels::kTreeRows];
};

}  // namespace pgmkit::model
