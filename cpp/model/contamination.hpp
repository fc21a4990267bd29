// The distribution of a gross error in a transformation model: equally likely in each segment of h,
// and uniform within it. Mixed in with a small share (Tukey 1960), it bounds how far one outlying
// value can pull the other columns of its row.
#pragma once

#include <algorithm>

#include "math/sorted.hpp"
#include "model/transformation.hpp"

namespace pgmkit::model {

class Contamination {
 public:
  // Borrows the transformation. All values are on its scale.
  explicit Contamination(const Transformation& h)
      : thresholds_(h.thresholds), segments_(static_cast<double>(thresholds_.size() - 1)) {}

  double lowest() const { return thresholds_.front(); }
  double highest() const { return thresholds_.back(); }

  double cdf(double threshold) const {
    const std::size_t next = math::count_below(thresholds_, threshold);
    if (next == 0 || next == thresholds_.size()) return next > 0;
    const double share = (threshold - thresholds_[next - 1]) / rise(next);
    return (static_cast<double>(next - 1) + share) / segments_;
  }

  double quantile(double level) const {
    const double place = level * segments_;
    const auto segment = std::min(static_cast<std::size_t>(place), thresholds_.size() - 2);
    return thresholds_[segment] + (place - static_cast<double>(segment)) * rise(segment + 1);
  }

  // A value's mass, or its density in the column's own units. Beyond the range of h none is drawn,
  // but the likelihood keeps a floor, too small to show in any sum, so that it bounds the pull
  // there.
  double likelihood(const Transformation::Interval& value) const {
    constexpr double kFloor = 1e-9;
    const double beyond = std::max({value.low - highest(), lowest() - value.high, 0.0});
    const double floor = kFloor / ((1 + beyond) * (1 + beyond));
    if (value.slope == 0) {
      return cdf(value.high) - cdf(value.low) + floor * std::min(value.high - value.low, 1.0);
    }
    const std::size_t next = math::count_below(thresholds_, value.high);
    const bool is_inside = next > 0 && next < thresholds_.size();
    return value.slope * (is_inside ? 1 / (rise(next) * segments_) : floor);
  }

 private:
  double rise(std::size_t next) const { return thresholds_[next] - thresholds_[next - 1]; }

  std::span<const double> thresholds_;
  double segments_;
};

}  // namespace pgmkit::model
