// A number that is not negative, with the precision of a double and no limit to its range.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>

namespace pgmkit::math {

// Scaling by powers of two is exact, so it rounds just as a double does.
class Wide {
 public:
  Wide() = default;
  // `value` must be finite.
  explicit Wide(double value) : Wide(value, 0) {}

  static Wide power_of_two(std::int64_t exponent) {
    return {std::ldexp(1.0, static_cast<int>(exponent % kStepBits)), exponent / kStepBits};
  }

  explicit operator double() const {
    if (steps_ == 0) return digits_;
    return std::ldexp(digits_,
                      static_cast<int>(kStepBits * std::clamp<std::int64_t>(steps_, -8, 8)));
  }

  double log() const {
    int exponent;
    const double fraction = std::frexp(digits_, &exponent);
    return std::log(fraction) +
           static_cast<double>(exponent + kStepBits * steps_) * std::numbers::ln2;
  }

  friend Wide operator*(Wide a, Wide b) { return {a.digits_ * b.digits_, a.steps_ + b.steps_}; }
  friend Wide operator/(Wide a, Wide b) { return {a.digits_ / b.digits_, a.steps_ - b.steps_}; }
  friend Wide operator+(Wide a, Wide b) {
    if (a.steps_ < b.steps_) std::swap(a, b);
    if (a.steps_ - b.steps_ > 1) return a;
    return {a.digits_ + (a.steps_ == b.steps_ ? b.digits_ : b.digits_ / kStep), a.steps_};
  }
  friend bool operator<(Wide a, Wide b) {
    return a.steps_ != b.steps_ ? a.steps_ < b.steps_ : a.digits_ < b.digits_;
  }

 private:
  static constexpr std::int64_t kStepBits = 256, kStepsOfZero = -(std::int64_t{1} << 50);
  static constexpr double kStep = 0x1p256;

  Wide(double digits, std::int64_t steps) : digits_(digits), steps_(steps) {
    if (digits_ == 0) {
      steps_ = kStepsOfZero;
      return;
    }
    for (; digits_ < 0x1p-128; --steps_) digits_ *= kStep;
    for (; digits_ >= 0x1p128; ++steps_) digits_ /= kStep;
  }

  double digits_;  // zero, or from 2^-128 up to 2^128
  std::int64_t steps_;
};

}  // namespace pgmkit::math
