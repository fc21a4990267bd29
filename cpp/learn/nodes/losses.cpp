#include "learn/nodes/losses.hpp"

#include "learn/nodes/cumulative_logit.hpp"
#include "model/semiparametric.hpp"

namespace pgmkit::learn::nodes {
namespace {

using Interval = model::Transformation::Interval;

// What a leaf's Hessian is raised by; for the location, that of so many rows. They were tuned on
// the benchmark's real tables, where a change by a factor of three made little difference.
constexpr double kLocationRidgeRows = 3;
constexpr float kScaleRidge = 60, kClassRidge = 1;

class LocationScaleLoss final : public Loss {
 public:
  LocationScaleLoss(std::span<const Interval> observed, std::span<const double> locations,
                    std::vector<float> weights, const kernels::Kernels& kernels)
      : observed_(observed),
        locations_(locations.begin(), locations.end()),
        inverse_scales_(locations.size(), 1),
        weights_(std::move(weights)),
        kernels_(kernels) {
    derivatives.resize(4 * observed.size());
    intervals_.resize(observed.size());
    renew();
  }

  void add(std::span<const std::uint8_t> leaves, std::span<const float> values) override {
    const double most = std::exp(model::Semiparametric::kMaxLogScale);
    std::vector<double> factors;
    for (std::size_t at = 1; at < values.size(); at += 2) factors.push_back(std::exp(-values[at]));
    for (std::size_t row = 0; row < leaves.size(); ++row) {
      locations_[row] += values[2 * leaves[row]];
      inverse_scales_[row] = std::min(inverse_scales_[row] * factors[leaves[row]], most);
    }
    renew();
  }

  double log_likelihood(std::size_t row) const override {
    return observed_[row].slope > 0 ? intervals_.log_times(row, inverse_scales_[row])
                                    : intervals_.log_probability(row);
  }

 private:
  // The observed information vanishes in the tails and the squared gradient at the centre. Both
  // estimate Fisher's, and their mean keeps every step in bounds.
  void renew() {
    for (std::size_t row = 0; row < observed_.size(); ++row) {
      const double low = std::max(observed_[row].low, -kFarOut), scale = inverse_scales_[row];
      const double high = std::min(observed_[row].high, kFarOut);
      intervals_.set(row, (low - locations_[row]) * scale, (high - locations_[row]) * scale,
                     (high - low) * scale);
    }
    intervals_.evaluate(kernels_);
    double information = 0, total = 0;
    for (std::size_t row = 0; row < observed_.size(); ++row) {
      const double low = intervals_.low(row), high = intervals_.high(row);
      const double below = intervals_.below(row), through = intervals_.through(row);
      const double low_density = below * (1 - below), high_density = through * (1 - through);
      const double width = intervals_.width(row), weight = weights_[row];
      const double shift = below + through - 1, scale = inverse_scales_[row];
      const double spread = low * below - high * (1 - through) -
                            (width > 0 ? width * intervals_.width_gradient(row) : 1);
      const double shift_information =
          weight * scale * scale * (low_density + high_density + shift * shift) / 2;
      const double spread_information =
          weight * (low * low * low_density + high * high * high_density + spread * spread) / 2;
      float* const own = &derivatives[4 * row];
      own[0] = rounded(weight * shift * scale), own[1] = rounded(shift_information);
      own[2] = rounded(weight * spread), own[3] = rounded(spread_information);
      information += shift_information, total += weight;
    }
    ridges = {static_cast<float>(std::max(kLocationRidgeRows * information / total, 1.0)),
              kScaleRidge};
    max_steps = {10, 1};
  }

  // Subnormal numbers would slow every sum.
  static float rounded(double value) {
    return std::abs(value) < 1e-15 ? 0 : static_cast<float>(value);
  }

  std::span<const Interval> observed_;
  std::vector<double> locations_, inverse_scales_;
  const std::vector<float> weights_;
  const kernels::Kernels& kernels_;
  model::LogisticIntervals intervals_;
};

class SoftmaxLoss final : public Loss {
 public:
  SoftmaxLoss(std::span<const std::uint8_t> observed, std::span<const double> probabilities,
              std::vector<float> weights, const kernels::Kernels& kernels)
      : observed_(observed), weights_(std::move(weights)), kernels_(*kernels.boosting) {
    const std::size_t rows = observed.size(), classes = probabilities.size() / rows;
    outputs = model::ObliviousTrees::padded(classes);
    probabilities_.resize(rows * outputs);
    for (std::size_t row = 0; row < rows; ++row) {
      for (std::size_t at = 0; at < classes; ++at) {
        probabilities_[row * outputs + at] =
            static_cast<float>(std::max(probabilities[row * classes + at], 1e-15));
      }
    }
    derivatives.resize(2 * probabilities_.size());
    ridges.assign(outputs, kClassRidge);
    max_steps.assign(outputs, 0);
    std::fill_n(max_steps.begin(), classes, 5);
    step_share = static_cast<float>(classes - 1) / static_cast<float>(classes);
    add(std::vector<std::uint8_t>(rows), std::vector<float>(outputs));
  }

  void add(std::span<const std::uint8_t> leaves, std::span<const float> values) override {
    std::vector<float> factors;
    for (const float value : values) factors.push_back(std::exp(value));
    kernels_.tilt({observed_.size(), outputs, observed_.data(), weights_.data(),
                   probabilities_.data(), derivatives.data()},
                  leaves.data(), factors.data());
  }

  double log_likelihood(std::size_t row) const override {
    return std::log(probabilities_[row * outputs + observed_[row]]);
  }

 private:
  std::span<const std::uint8_t> observed_;
  const std::vector<float> weights_;
  std::vector<float> probabilities_;
  const kernels::BoostingKernels& kernels_;
};

}  // namespace

MakeLoss location_scale_loss(std::span<const Interval> intervals, std::span<const double> locations,
                             const kernels::Kernels& kernels) {
  return [=, &kernels](std::vector<float> weights) {
    return std::make_unique<LocationScaleLoss>(intervals, locations, std::move(weights), kernels);
  };
}

MakeLoss softmax_loss(std::span<const std::uint8_t> observed, std::span<const double> probabilities,
                      const kernels::Kernels& kernels) {
  return [=, &kernels](std::vector<float> weights) {
    return std::make_unique<SoftmaxLoss>(observed, probabilities, std::move(weights), kernels);
  };
}

}  // namespace pgmkit::learn::nodes
