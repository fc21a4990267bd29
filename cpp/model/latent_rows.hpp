// The distribution of h(Y) in a location-scale transformation model, tilted by class as in
// Lindsey's method for conditional densities (Gao & Hastie 2022).
#pragma once

#include <algorithm>
#include <utility>

#include "math/sorted.hpp"
#include "model/elementwise.hpp"
#include "model/semiparametric.hpp"

namespace pgmkit::model {

// Of at most kTreeRows rows.
class LatentRows {
 public:
  // No two nodes have the same `serial`. A sampler often asks one node several things in a row.
  void evaluate(const Semiparametric& parts, std::uint64_t serial, const kernels::Kernels& kernels,
                const Rows& rows, const count::Axes& family, count::RowBlock block) {
    std::swap(parents_, earlier_);
    parents_.read(rows, family, block);
    if (std::exchange(serial_, 0) != serial || !has_same_parents(family.size() - 1))
      evaluate_afresh(parts, kernels);
    serial_ = serial;
  }

  double inverse_scale(std::size_t row) const { return inverse_scales_[parents_.of(row)]; }
  double standardised(std::size_t row, double threshold) const {
    return (threshold - locations_[parents_.of(row)]) * inverse_scale(row);
  }

  // What tilting multiplies the probability of an interval within one class by.
  double factor(std::size_t row, std::size_t own_class) const {
    if (edges_.empty()) return 1;
    const Tilt tilt = tilt_of(row);
    return tilt.factor(own_class) / tilt.below(classes());
  }

  double cdf(std::size_t row, double threshold) const {
    const double plain = 1 / (1 + std::exp(-standardised(row, threshold)));
    if (edges_.empty()) return plain;
    const Tilt tilt = tilt_of(row);
    const std::size_t own = math::count_below(edges_, threshold);
    const double sum = tilt.below(own) + tilt.factor(own) * (plain - tilt.start(own));
    return std::clamp(sum / tilt.below(classes()), 0.0, 1.0);
  }

  // Replaces the level for each of the chosen rows by its quantile.
  void find_quantiles(const kernels::Kernels& kernels, std::span<const std::uint8_t> chosen,
                      double* levels) const {
    double odds[kernels::kTreeRows];
    for (std::size_t at = 0; at < chosen.size(); ++at) {
      const double level = std::clamp(untilted(chosen[at], levels[at]), 0x1p-60, 1 - 0x1p-53);
      odds[at] = level / (1 - level);
      levels[at] = 0;
    }
    add_logarithms(kernels, odds, chosen.size(), levels);
    for (std::size_t at = 0; at < chosen.size(); ++at)
      levels[at] = locations_[parents_.of(chosen[at])] + levels[at] / inverse_scale(chosen[at]);
  }

 private:
  // The classes of one row.
  struct Tilt {
    const kernels::TiltedClass* classes;
    std::size_t lane;

    double factor(std::size_t own) const { return classes[own].factors[lane]; }
    double start(std::size_t own) const { return own == 0 ? 0 : classes[own - 1].ends[lane]; }
    double below(std::size_t own) const { return own == 0 ? 0 : classes[own - 1].masses[lane]; }
  };

  bool has_same_parents(std::size_t count) const {
    if (parents_.size() != earlier_.size()) return false;
    for (std::size_t parent = 0; parent < count; ++parent) {
      const double* const values = parents_.values(parent);
      const bool varies = parents_.varies(parent);
      if (varies != earlier_.varies(parent) ||
          !std::equal(values, values + (varies ? parents_.size() : 1), earlier_.values(parent)))
        return false;
    }
    for (std::size_t at = 0; at < parents_.size(); ++at) {
      if (parents_.group(at) != earlier_.group(at)) return false;
    }
    return true;
  }

  void evaluate_afresh(const Semiparametric& parts, const kernels::Kernels& kernels) {
    edges_ = parts.class_edges;
    const std::size_t count = parents_.size();
    double scales[kernels::kTreeRows];
    parts.predictor.evaluate(parents_, locations_, scales);
    parts.location_scale.sum(kernels, parents_.for_trees(), sums_);
    for (std::size_t at = 0; at < count; ++at) {
      constexpr double kMax = Semiparametric::kMaxLogScale;
      locations_[at] += sums_[2 * at];
      inverse_scales_[at] = -std::clamp<double>(sums_[2 * at + 1], -kMax, kMax);
    }
    exponentiate(kernels, inverse_scales_, count);
    for (std::size_t at = 0; at < count; ++at) inverse_scales_[at] /= scales[at];
    if (edges_.empty()) return;
    parts.tilt.sum(kernels, parents_.for_trees(), sums_);
    tilted_.resize(std::max(tilted_.size(), classes() * kernels::kTreeRows / kernels::kTiltedRows));
    kernels.boosting->tilt_classes({count, classes(), parts.tilt.outputs, edges_.data(), locations_,
                                    inverse_scales_, sums_.data()},
                                   tilted_.data());
  }

  std::size_t classes() const { return edges_.size() + 1; }
  Tilt tilt_of(std::size_t row) const {
    const std::size_t at = parents_.of(row);
    return {&tilted_[at / kernels::kTiltedRows * classes()], at % kernels::kTiltedRows};
  }

  // The level of the logistic distribution that has the same quantile.
  double untilted(std::size_t row, double level) const {
    if (edges_.empty()) return level;
    const Tilt tilt = tilt_of(row);
    const double mass = level * tilt.below(classes());
    std::size_t own = 0;
    for (std::size_t remaining = classes(); remaining > 1; remaining -= remaining / 2)
      own += remaining / 2 * (tilt.below(own + remaining / 2) < mass);
    return tilt.start(own) + (mass - tilt.below(own)) / tilt.factor(own);
  }

  std::span<const double> edges_;
  std::uint64_t serial_ = 0;  // of the node last evaluated
  DistinctParents parents_, earlier_;
  std::vector<float> sums_;
  std::vector<kernels::TiltedClass> tilted_;
  double locations_[kernels::kTreeRows] = {}, inverse_scales_[kernels::kTreeRows] = {};
};

}  // namespace pgmkit::model
