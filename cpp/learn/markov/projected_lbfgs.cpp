#include "learn/markov/projected_lbfgs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

namespace pgmkit::learn::markov {
namespace {

// The first is a usual memory for L-BFGS. The second, a rule of thumb, outlasts a short stall.
constexpr std::size_t kRememberedSteps = 10, kStepsToJudge = 5;
// Values that differ by less than this share of themselves may differ by rounding alone.
constexpr double kRounding = 1e-6;
constexpr double kMinLength = 1e-7, kGainMargin = 10;

// In several running sums, which the compiler can keep in vectors.
double masked_dot(const std::vector<float>& first, const std::vector<float>& second,
                  const std::vector<float>& mask) {
  constexpr std::size_t kSums = 8;
  std::array<float, kSums> sums = {};
  std::size_t index = 0;
  for (; index + kSums <= mask.size(); index += kSums) {
    for (std::size_t lane = 0; lane < kSums; ++lane) {
      sums[lane] += first[index + lane] * mask[index + lane] * second[index + lane];
    }
  }
  for (; index < mask.size(); ++index) sums[0] += first[index] * mask[index] * second[index];
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

void add_multiple(std::vector<float>& sum, double factor, const std::vector<float>& more) {
  const auto single = static_cast<float>(factor);
  for (std::size_t index = 0; index < sum.size(); ++index) sum[index] += single * more[index];
}

double subgradient_at(double point, double gradient, double l1) {
  if (point != 0) return gradient + std::copysign(l1, point);
  return gradient - std::clamp(gradient, -l1, l1);
}

}  // namespace

void ProjectedLbfgs::restart_at(Vector point, double value, Vector gradient,
                                const Vector& hessian_diagonal) {
  point_ = std::move(point);
  gradient_ = std::move(gradient);
  value_ = value;
  inverse_diagonal_.resize(point_.size());
  for (std::size_t index = 0; index < point_.size(); ++index) {
    // Where the model is sure and wrong the second derivative is tiny, and Newton's step far too
    // long.
    const double damping =
        std::abs(subgradient_at(point_[index], gradient_[index], l1_[index])) / 2;
    inverse_diagonal_[index] = static_cast<float>(1 / (hessian_diagonal[index] + damping + 1e-12));
  }
  trial_ = point_;
  if (!is_done_) choose_direction();
}

void ProjectedLbfgs::update(double value, Vector gradient) {
  Step step{Floats(point_.size()), Floats(point_.size())};
  double penalty_change = 0, trapezoid = 0;
  for (std::size_t index = 0; index < point_.size(); ++index) {
    const double move = trial_[index] - point_[index];
    step.move[index] = static_cast<float>(move);
    step.change[index] = static_cast<float>(gradient[index] - gradient_[index]);
    penalty_change += l1_[index] * (std::abs(trial_[index]) - std::abs(point_[index]));
    trapezoid += move * (gradient[index] + gradient_[index]) / 2;
  }
  // Close to the minimum, the gradients know the change better than the values do.
  const bool is_close = std::abs(value - value_ + penalty_change) < kRounding * value_;
  const double change = (is_close ? trapezoid : value - value_) + penalty_change;
  if (!(change <= 1e-4 * expected_change_)) {
    const double parabola = expected_change_ / (2 * (expected_change_ - change));
    return shorten(parabola > 0.1 ? std::min(parabola, 0.5) : 0.1);
  }
  point_ = trial_;
  gradient_ = std::move(gradient);
  value_ = value;
  steps_.push_front(std::move(step));
  if (steps_.size() > kRememberedSteps) steps_.pop_back();
  gains_.push_front(-change);
  if (gains_.size() > kStepsToJudge) gains_.pop_back();
  is_done_ = gains_.size() == kStepsToJudge &&
             std::accumulate(gains_.begin(), gains_.end(), 0.0) <= tolerance_ * value_;
  if (!is_done_) choose_direction();
}

void ProjectedLbfgs::choose_direction() {
  const std::size_t size = point_.size();
  subgradient_.resize(size);
  direction_.resize(size);
  Floats is_free(size), metric(size);
  for (std::size_t index = 0; index < size; ++index) {
    subgradient_[index] = subgradient_at(point_[index], gradient_[index], l1_[index]);
    direction_[index] = static_cast<float>(-subgradient_[index]);
    is_free[index] = static_cast<float>(point_[index] != 0 || subgradient_[index] != 0);
    metric[index] = is_free[index] * inverse_diagonal_[index];
  }
  // Newton steps on each weight alone would gain half of this. Together they may gain much more.
  is_done_ = kGainMargin * masked_dot(direction_, direction_, metric) <= tolerance_ * value_;
  if (is_done_) {
    trial_ = point_;
    return;
  }
  std::array<double, kRememberedSteps> products = {}, shares = {};
  bool has_scale = false;
  for (std::size_t age = 0; age < steps_.size(); ++age) {
    const Step& step = steps_[age];
    const double product = masked_dot(step.move, step.change, is_free);
    if (!(product > 1e-30)) continue;
    if (!has_scale) scale_ = product / (masked_dot(step.change, step.change, metric) + 1e-30);
    has_scale = true;
    products[age] = product;
    shares[age] = masked_dot(step.move, direction_, is_free) / product;
    add_multiple(direction_, -shares[age], step.change);
  }
  const auto scale = static_cast<float>(std::clamp(scale_, 1e-4, 1e2));
  for (std::size_t index = 0; index < size; ++index) direction_[index] *= scale * metric[index];
  for (std::size_t age = steps_.size(); age-- > 0;) {
    if (products[age] == 0) continue;
    const double back = masked_dot(steps_[age].change, direction_, is_free) / products[age];
    add_multiple(direction_, shares[age] - back, steps_[age].move);
  }
  length_ = 1;
  propose();
}

void ProjectedLbfgs::propose() {
  expected_change_ = 0;
  for (std::size_t index = 0; index < point_.size(); ++index) {
    const double from = point_[index], to = from + length_ * direction_[index];
    const double side = from != 0 ? from : -subgradient_[index];
    const bool stops = side == 0 || (l1_[index] > 0 && to * side <= 0);
    trial_[index] = stops ? 0 : to;
    expected_change_ += subgradient_[index] * (trial_[index] - from);
  }
  if (!(expected_change_ < 0)) shorten(0.5);
}

void ProjectedLbfgs::shorten(double factor) {
  length_ *= factor;
  if (length_ >= kMinLength) return propose();
  trial_ = point_;
  is_done_ = steps_.empty();
  steps_.clear();  // they may be what misleads
  if (!is_done_) choose_direction();
}

}  // namespace pgmkit::learn::markov
