#include "math/poisson.hpp"

#include <algorithm>
#include <limits>

#include "math/logarithms.hpp"
#include "math/normal.hpp"

namespace pgmkit::math {
namespace {

constexpr double kEndless = std::numeric_limits<double>::infinity();

// P(Y <= count) and P(Y > count), each of which keeps its digits when it is small.
struct Tails {
  double lower = 0, upper = 0;

  void add(double weight, Tails other) {
    lower += weight * other.lower;
    upper += weight * other.upper;
  }
  double score() const {
    const double size = normal_quantile(std::min(lower, upper) / (lower + upper));
    return lower < upper ? size : -size;
  }
};

Tails normal_tails(double z) {
  const double less = normal_cdf(-std::abs(z));
  return z < 0 ? Tails{less, 1 - less} : Tails{1 - less, less};
}

Tails poisson_tails(double count, double mean) {
  constexpr double kMaxSummed = 1e5;  // beyond it, Wilson & Hilferty (1931) err by under 1e-7
  if (mean == kEndless) return {0, 1};
  if (count > kMaxSummed) {
    const double shape = count + 1;
    return normal_tails(3 * std::sqrt(shape) * (1 - 1 / (9 * shape) - std::cbrt(mean / shape)));
  }
  const bool is_low = count + 1 < mean;  // the terms fall away from the mean
  double at = is_low ? count : count + 1, sum = 0;
  double term = std::exp(at * std::log(mean) - mean - log_factorial(at));
  for (; term > 1e-17 * sum; at += is_low ? -1 : 1) {
    sum += term;
    term *= is_low ? at / mean : mean / (at + 1);
  }
  return is_low ? Tails{sum, 1 - sum} : Tails{1 - sum, sum};
}

}  // namespace

// Y <= count if the arrival time of event count + 1, a gamma variable, is later than the mean. The
// trapezoid rule runs over whichever of their logs is the narrower, so that the rest is smooth.
double PoissonLogNormal::normal_score(double value) const {
  constexpr double kStep = 0.5, kReach = 12;  // in sds; the error is below 1e-7
  if (value < 0 || value == kEndless) return std::copysign(kEndless, value);
  const double count = std::floor(value), shape = count + 1, width = 1 / std::sqrt(shape);
  if (sd == 0) return poisson_tails(count, std::exp(log_mean)).score();
  Tails tails;
  if (sd < width) {
    for (double z = -kReach; z <= kReach; z += kStep) {
      tails.add(std::exp(-z * z / 2), poisson_tails(count, std::exp(log_mean + sd * z)));
    }
    return tails.score();
  }
  const double centre = std::log(shape) - log_mean;
  for (const double stride : {-kStep * width, kStep * width}) {
    double log_weight = 0;
    for (double t = std::max(stride, 0.0); log_weight > -kReach * kReach / 4; t += stride) {
      log_weight = shape * (t - std::expm1(t));
      tails.add(std::exp(log_weight), normal_tails((centre + t) / sd));
    }
  }
  return tails.score();
}

// From a Cornish-Fisher guess, by doubling steps and then bisection.
double PoissonLogNormal::at_normal_score(double score) const {
  constexpr double kMaxCount = 0x1p52;
  const double mean = std::exp(log_mean), share = sd / std::sqrt(sd * sd + 1 / mean);
  const double rate = mean * std::exp(sd * share * score);
  const double rest = score * std::sqrt(1 - share * share);
  const double guess = mean == 0 ? 0 : rate + std::sqrt(rate) * rest + (rest * rest - 1) / 6;
  if (!(guess < kMaxCount)) return kEndless;
  const auto reaches = [&](double count) { return count >= 0 && normal_score(count) >= score; };
  double high = std::max(0.0, std::round(guess)), low = high;
  if (reaches(high)) {
    for (double step = 1; reaches(low = std::max(-1.0, high - step)); step *= 2) high = low;
  } else {
    for (double step = 1; !reaches(high = low + step); step *= 2) {
      if ((low = high) > kMaxCount) return kEndless;
    }
  }
  while (high - low > 1) {
    const double middle = std::floor((low + high) / 2);
    (reaches(middle) ? high : low) = middle;
  }
  return high;
}

}  // namespace pgmkit::math
