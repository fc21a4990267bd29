#include "model/conditional.hpp"

#include <algorithm>
#include <array>
#include <stdexcept>

#include "math/normal.hpp"

namespace pgmkit::model {

void Conditional::cdf(const Rows&, const count::Axes&, count::RowBlock, double*, double*) const {
  throw std::invalid_argument("only a number has a distribution function");
}

void Conditional::quantile(const Rows&, const count::Axes&, count::RowBlock, const double*,
                           double*) const {
  throw std::invalid_argument("only a number has quantiles");
}

void Conditional::normal_scores(const Rows& rows, const count::Axes& family, count::RowBlock block,
                                double* below, double* through) const {
  cdf(rows, family, block, below, through);
  for (std::size_t row = 0; row < block.size; ++row) {
    const bool has_mass = below[row] < through[row];
    below[row] = math::normal_quantile(below[row]);
    through[row] = has_mass ? math::normal_quantile(through[row]) : below[row];
  }
}

void Conditional::at_normal_scores(const Rows& rows, const count::Axes& family,
                                   count::RowBlock block, const double* scores,
                                   double* values) const {
  std::array<double, count::kBlockRows> levels;
  for (std::size_t row = 0; row < block.size; ++row) {
    levels[row] = std::clamp(math::normal_cdf(scores[row]), 1e-300, 1 - 0x1p-53);
  }
  quantile(rows, family, block, levels.data(), values);
}

void NormalScoreConditional::cdf(const Rows& rows, const count::Axes& family, count::RowBlock block,
                                 double* below, double* through) const {
  normal_scores(rows, family, block, below, through);
  for (double* levels : {below, through}) {
    std::transform(levels, levels + block.size, levels, math::normal_cdf);
  }
}

void NormalScoreConditional::quantile(const Rows& rows, const count::Axes& family,
                                      count::RowBlock block, const double* levels,
                                      double* values) const {
  std::array<double, count::kBlockRows> scores;
  std::transform(levels, levels + block.size, scores.begin(), math::normal_quantile);
  at_normal_scores(rows, family, block, scores.data(), values);
}

}  // namespace pgmkit::model
