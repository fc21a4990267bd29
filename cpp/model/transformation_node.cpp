// A location-scale transformation model, tilted by class as in Lindsey's method for conditional
// densities (Gao & Hastie 2022).
#include <algorithm>
#include <stdexcept>

#include "math/sorted.hpp"
#include "model/logistic_intervals.hpp"
#include "model/semiparametric.hpp"

namespace pgmkit::model {
namespace {

// The distributions of h(Y) in at most kTreeRows rows.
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

class TransformationNode final : public Conditional {
 public:
  TransformationNode(Semiparametric parts, const kernels::Kernels& kernels)
      : parts_(std::move(parts)), h_(parts_.transformation.value()), kernels_(kernels) {
    parts_.predictor.check();
    h_.check();
    const std::size_t features = parts_.predictor.effects.size();
    parts_.location_scale.check(features);
    parts_.tilt.check(features);
    const bool holds_states =
        h_.steps_per_unit == 1 && h_.lower_bound == -0.5 && h_.upper_bound == parts_.states - 0.5;
    if (parts_.predictor.intercepts.size() != 1 || parts_.location_scale.outputs != 2 ||
        parts_.class_edges.size() >= parts_.tilt.outputs ||
        !std::ranges::is_sorted(parts_.class_edges) || (parts_.states > 0 && !holds_states)) {
      throw std::invalid_argument("the parts of the transformation model do not agree");
    }
  }

  bool fits(const Rows& rows, const count::Axes& family) const override {
    return parts_.predictor.fits(rows, family) &&
           rows.columns[family.back()].states == parts_.states;
  }

  bool is_whole() const override { return parts_.states == 0 && h_.steps_per_unit == 1; }
  bool is_count() const override { return is_whole() && h_.lower_bound >= -0.5; }
  bool has_point_masses() const override {
    return h_.steps_per_unit > 0 || std::ranges::adjacent_find(h_.knots) != h_.knots.end();
  }

  void draw(const Rows& rows, const count::Axes& family, count::RowBlock block, Random random,
            void* values) const override {
    const auto draw_as = [&]<class Value>(const Value*) {
      for_each_block(rows, family, block, [&](std::size_t, auto part, const LatentRows& latent) {
        for (std::size_t row = 0; row < part.size; ++row) {
          static_cast<Value*>(values)[part.first + row] =
              static_cast<Value>(h_.inverse(latent.quantile(row, random.uniform())));
        }
      });
    };
    if (parts_.states == 0) return draw_as(static_cast<const double*>(values));
    rows.columns[family.back()].visit(draw_as);
  }

  void add_log_probabilities(const Rows& rows, const count::Axes& family, count::RowBlock block,
                             double* totals) const override {
    thread_local LogisticIntervals intervals;
    for_each_block(rows, family, block,
                   [&](std::size_t first, auto part, const LatentRows& latent) {
                     double values[kernels::kTreeRows], factors[kernels::kTreeRows];
                     read_as_reals(rows, family.back(), part, values);
                     intervals.resize(part.size);
                     Transformation::Interval own{};
                     for (std::size_t row = 0; row < part.size; ++row) {
                       if (row == 0 || values[row] != values[row - 1])
                         own = h_.interval(values[row]);
                       intervals.set(row, latent.standardised(row, own.low),
                                     latent.standardised(row, own.high),
                                     (own.high - own.low) * latent.inverse_scale(row));
                       factors[row] = latent.factor(row, own.high);
                       if (own.slope > 0) factors[row] *= own.slope * latent.inverse_scale(row);
                       totals[first + row] += own.log_share;
                     }
                     intervals.evaluate(kernels_);
                     for (std::size_t row = 0; row < part.size; ++row) {
                       if (intervals.width(row) > 0) factors[row] *= intervals.width_factor(row);
                       totals[first + row] += intervals.log_times(row, factors[row]);
                     }
                   });
  }

  void cdf(const Rows& rows, const count::Axes& family, count::RowBlock block, double* below,
           double* through) const override {
    for_each_block(
        rows, family, block, [&](std::size_t first, auto part, const LatentRows& latent) {
          double values[kernels::kTreeRows];
          read_as_reals(rows, family.back(), part, values);
          for (std::size_t row = 0; row < part.size; ++row) {
            const auto [low, high] = h_.limits(values[row]);
            below[first + row] = latent.cdf(row, low);
            through[first + row] = high == low ? below[first + row] : latent.cdf(row, high);
          }
        });
  }

  void quantile(const Rows& rows, const count::Axes& family, count::RowBlock block,
                const double* levels, double* values) const override {
    for_each_block(rows, family, block,
                   [&](std::size_t first, auto part, const LatentRows& latent) {
                     for (std::size_t row = 0; row < part.size; ++row) {
                       values[first + row] = h_.inverse(latent.quantile(row, levels[first + row]));
                     }
                   });
  }

 private:
  template <class Use>
  void for_each_block(const Rows& rows, const count::Axes& family, count::RowBlock block,
                      Use use) const {
    thread_local LatentRows scratch;
    LatentRows& latent = scratch;
    for_each_tree_block(block, [&](std::size_t first, count::RowBlock part) {
      latent.evaluate(parts_, kernels_, rows, family, part);
      use(first, part, latent);
    });
  }

  const Semiparametric parts_;
  const Transformation& h_;
  const kernels::Kernels& kernels_;
};

}  // namespace

std::shared_ptr<Conditional> make_transformation_node(Semiparametric parts,
                                                      const kernels::Kernels& kernels) {
  return std::make_shared<TransformationNode>(std::move(parts), kernels);
}

}  // namespace pgmkit::model
