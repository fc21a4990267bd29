#include "local/regression/newton.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

namespace pgmkit::local::regression {
namespace {

constexpr int kMaxSteps = 200;             // only there to end a fit that fails
constexpr double kFirstReachLimit = 16;    // a factor of nine million in odds or a mean
constexpr double kLogPrecisionExtent = 8;  // a rule of thumb
// So short a step stays where the expansion holds, and its gain may be lost in rounding.
constexpr double kSafeReach = 0.01;

// A direction d with d'Hd = -1, from the first negative pivot.
math::Vector negative_curvature_direction(const math::Matrix& hessian) {
  const math::Cholesky factor = math::Cholesky::raising(hessian);
  const math::Matrix& lower = factor.lower();
  math::Vector direction(hessian.size());
  for (std::size_t last = 0; last < direction.size(); ++last) {
    const auto earlier = lower.row(last).first(last);
    if (hessian(last, last) >= math::dot(earlier, earlier)) continue;
    direction[last] = 1;
    for (std::size_t row = last + 1; row-- > 0;) {
      direction[row] /= lower(row, row);
      for (std::size_t column = 0; column < row; ++column) {
        direction[column] -= lower(row, column) * direction[row];
      }
    }
    break;
  }
  return direction;
}

// The position of Newton's method, and its step from there.
class NewtonIteration {
 public:
  NewtonIteration(const Problem& problem, double coefficient_precision, math::Vector start)
      : problem_(problem), coefficient_precision_(coefficient_precision), point(std::move(start)) {
    here = expand(point);
    plan();
  }

  // Takes as much of the step as improves the value. Returns false if nothing does.
  bool advance() {
    if (!std::isfinite(reach) || !std::isfinite(here.value)) return false;
    if (step_to_no_offsets()) return true;
    // A long step could overshoot to where the Hessian has underflowed.
    double share = std::min(1.0, reach_limit_ / reach);
    if (share < 1) reach_limit_ *= 4;
    for (;; share /= 2) {
      math::Vector trial = moved(share);
      Expansion there = expand(trial);
      if (there.value > here.value - problem_.rounding || share * reach < kSafeReach) {
        return move_to(std::move(trial), std::move(there));
      }
      reach_limit_ = std::max(share * reach / 2, 1.0);
    }
  }

  // Symmetry can hold a climb at a saddle, where Newton's step is zero although the value rises to
  // both sides. Returns whether it moved to a higher point.
  bool leave_saddle() {
    if (!is_indefinite_) return false;
    const math::Vector direction = negative_curvature_direction(here.hessian);
    const double length = reach_of(direction),
                 rounding = kValueRounding * (1 + std::abs(here.value));
    if (!std::isfinite(length)) return false;
    // The expansion promises a gain of half the share squared.
    for (double share = std::min(1.0, kFirstReachLimit / length); share * share > rounding;
         share /= 2) {
      for (const double signed_share : {share, -share}) {
        math::Vector trial = point;
        for (std::size_t index = 0; index < trial.size(); ++index) {
          trial[index] += signed_share * direction[index];
        }
        Expansion there = expand(trial);
        if (!(there.value > here.value + rounding)) continue;
        return move_to(std::move(trial), std::move(there));
      }
    }
    return false;
  }

  math::Vector moved(double share) const {
    math::Vector result = point;
    for (std::size_t index = 0; index < step_.size(); ++index)
      result[index] += share * step_[index];
    return result;
  }

 private:
  // Where offsets are of no use, their log precision rises for ever by steps of one.
  bool step_to_no_offsets() {
    constexpr double kLongStep = 8;  // in log precision; a rule of thumb
    const bool has_precision =
        coefficient_precision_ == 0 && point.size() > problem_.extents.size();
    unit_steps_ = has_precision && std::abs(step_.back() - 1) < 0.1 ? unit_steps_ + 1 : 0;
    if (unit_steps_ < 2) return false;
    math::Vector trial = moved(1);
    trial.back() += kLongStep;
    Expansion there = expand(trial);
    // Beyond a mode, the value would be falling.
    if (!(there.value > here.value && there.gradient.back() > 0)) {
      unit_steps_ = 0;
      return false;
    }
    return move_to(std::move(trial), std::move(there));
  }

  bool move_to(math::Vector trial, Expansion there) {
    point = std::move(trial);
    here = std::move(there);
    plan();
    return true;
  }

  Expansion expand(const math::Vector& at) const {
    Expansion expansion = problem_.log_likelihood(at);
    if (coefficient_precision_ > 0) {
      add_priors(expansion, at, problem_.extents.size(), coefficient_precision_);
    }
    return expansion;
  }

  void plan() {
    const math::Cholesky factor = math::Cholesky::raising(here.hessian);
    is_indefinite_ = factor.had_negative_pivot();
    step_ = factor.solve(here.gradient);
    decrement = math::dot(step_, here.gradient);
    reach = reach_of(step_);
  }

  double reach_of(const math::Vector& step) const {
    double sum = 0;
    for (std::size_t index = 0; index < step.size(); ++index) {
      const bool is_coefficient = index < problem_.extents.size();
      sum +=
          std::abs(step[index]) * (is_coefficient ? problem_.extents[index] : kLogPrecisionExtent);
    }
    return sum;
  }

  const Problem& problem_;
  const double coefficient_precision_;
  double reach_limit_ = kFirstReachLimit;
  math::Vector step_;
  int unit_steps_ = 0;
  bool is_indefinite_ = false;

 public:
  math::Vector point;
  Expansion here;
  double decrement = 0;  // twice the gain that the expansion promises
  double reach = 0;      // the most that the step moves a linear predictor
};

bool has_converged(const NewtonIteration& newton, Criterion criterion, double last_decrement) {
  // The first is what searches take for a tie, and the second a few roundings of a double.
  constexpr double kScoreTolerance = 1e-12, kLastDigits = 1e-15;
  const double magnitude = 1 + std::abs(newton.here.value);
  if (criterion == Criterion::likelihood) {
    // The promised gain is added to the score, and is right to within a share of about `reach`.
    // Under separation steps stay long, and the decrement is the distance to the supremum.
    return newton.decrement * std::min(newton.reach, 1.0) < kScoreTolerance * magnitude;
  }
  // The determinant is not stationary at the mode, so the point itself must be accurate.
  const bool is_at_rounding =
      newton.decrement < kLastDigits * magnitude && newton.decrement > last_decrement / 2;
  return newton.reach < std::min(1e-6, kValueRounding * magnitude) || is_at_rounding;
}

// When a number separates several states across intervals of a millionth of its range, rounding
// swamps the Hessian just short of the supremum. The steps are then huge, and promise a negligible
// gain for ever.
class StallWatch {
 public:
  bool has_stalled(const NewtonIteration& newton) {
    // Rules of thumb.
    constexpr double kNegligibleGain = 1e-3, kHugeReach = 1e3;
    constexpr int kPatience = 6;
    if (newton.decrement < min_decrement_ / 2) {
      min_decrement_ = newton.decrement;
      idle_steps_ = 0;
    }
    return newton.decrement < kNegligibleGain && newton.reach > kHugeReach &&
           ++idle_steps_ > kPatience;
  }

 private:
  double min_decrement_ = std::numeric_limits<double>::infinity();
  int idle_steps_ = 0;
};

}  // namespace

void add_priors(Expansion& expansion, const math::Vector& point, std::size_t coefficients,
                double coefficient_precision) {
  for (std::size_t index = 0; index < point.size(); ++index) {
    const double value = point[index];
    const bool is_coefficient = index < coefficients;
    const double slope =
        is_coefficient ? coefficient_precision * value : kPrecisionRate * std::exp(value);
    expansion.value -= is_coefficient ? slope * value / 2 : slope;
    expansion.gradient[index] -= slope;
    expansion.hessian(index, index) += is_coefficient ? coefficient_precision : slope;
  }
}

double laplace_score(double peak, const math::Cholesky& hessian, const math::Vector& point,
                     std::size_t coefficients) {
  double score = peak - hessian.log_determinant() / 2 +
                 static_cast<double>(coefficients) * std::log(kCoefficientPrecision) / 2;
  // The approximation is in each precision itself, so the Hessian in its logarithm is rescaled.
  for (std::size_t index = coefficients; index < point.size(); ++index) {
    score += std::log(kPrecisionRate * std::sqrt(2 * std::numbers::pi)) + point[index];
  }
  return score;
}

Mode maximise(const Problem& problem, math::Vector start, double min_start) {
  const bool has_priors = problem.criterion == Criterion::laplace;
  NewtonIteration newton(problem, has_priors ? kCoefficientPrecision : 0, std::move(start));
  if (!(newton.here.value >= min_start)) return {};
  double last_decrement = std::numeric_limits<double>::infinity();
  StallWatch watch;
  for (int steps = 0;; ++steps) {
    if (!has_priors && watch.has_stalled(newton)) {
      const double peak = newton.here.value;
      return {true, true, peak, peak, std::move(newton.point), std::move(newton.here.hessian)};
    }
    const bool is_level = has_converged(newton, problem.criterion, last_decrement);
    if (is_level && !newton.leave_saddle()) break;
    last_decrement = is_level ? std::numeric_limits<double>::infinity() : newton.decrement;
    if (steps == kMaxSteps || (!is_level && !newton.advance())) return {};
  }
  const double peak = newton.here.value + newton.decrement / 2;
  Mode mode{true, newton.reach > 0.9, peak, peak, newton.moved(1), std::move(newton.here.hessian)};
  if (has_priors) {
    const math::Cholesky hessian = math::Cholesky::raising(mode.hessian);
    mode.score = laplace_score(peak, hessian, mode.point, problem.extents.size());
    mode.converged = !hessian.had_negative_pivot();
  }
  mode.converged &= std::isfinite(mode.score);
  return mode;
}

math::Vector approach(const Problem& problem, math::Vector start) {
  // Rules of thumb: this only finds a start.
  constexpr double kModeratePrecision = 0.02;
  constexpr int kFewSteps = 12;
  NewtonIteration newton(problem, kModeratePrecision, std::move(start));
  for (int steps = 0; steps < kFewSteps; ++steps) {
    if (newton.decrement < 4 && newton.reach < kFirstReachLimit) return newton.moved(1);
    if (!newton.advance()) break;
  }
  return newton.point;
}

math::Vector extents_of(const Sample& sample) {
  math::Vector extents;
  for (std::size_t equation = 0; equation < sample.responses.size(); ++equation) {
    for (const Term& term : sample.terms) extents.push_back(std::max(-term.low, term.high));
  }
  return extents;
}

}  // namespace pgmkit::local::regression
