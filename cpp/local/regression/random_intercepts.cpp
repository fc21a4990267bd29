// Logistic, softmax and Poisson regressions whose group offsets are integrated out by Laplace's
// method. The derivatives are exact: they follow each offset as it moves with the parameters.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <utility>

#include "local/regression/families.hpp"
#include "local/regression/sweep.hpp"

namespace pgmkit::local::regression {
namespace {

class GroupedLikelihood {
 public:
  GroupedLikelihood(const Sample& sample, GroupStarts groups, Effort& effort)
      : sweep_(sample, sample.terms.size(), effort),
        groups_(groups),
        effort_(effort),
        size_(sample.coefficient_count()),
        intercepts_(size_),
        offsets_(groups.size() - 1),
        drifts_(offsets_.size()) {
    for (std::size_t index = 0; index < size_; index += sample.terms.size()) intercepts_[index] = 1;
  }

  const math::Vector& offsets() const { return offsets_; }

  Expansion expand(const math::Vector& point) {
    Expansion total(size_ + 1);
    const double precision = std::exp(point.back());
    sweep_groups(point, precision, 3, total, [&](double offset, math::Vector& drift) {
      add_group(total, precision, offset, drift);
      effort_.add(static_cast<double>(500 + 8 * size_ * size_));
    });
    return total;
  }

  // The likelihood at the best offsets under a fixed precision, not their integral. It is concave.
  Expansion expand_within(const math::Vector& coefficients, double precision) {
    Expansion total(size_);
    max_information_ = 0;
    sweep_groups(coefficients, precision, 1, total, [&](double offset, math::Vector& drift) {
      const Expansion own = sweep_.expansion();
      const math::Vector pull = own.hessian.times(intercepts_);
      const double information = sweep_.offset_hessian();
      max_information_ = std::max(max_information_, information);
      total.value += own.value - precision * offset * offset / 2;
      drift.resize(size_);
      for (std::size_t row = 0; row < size_; ++row) {
        drift[row] = -pull[row] / (information + precision);
        total.gradient[row] += own.gradient[row];
        for (std::size_t column = 0; column < size_; ++column) {
          total.hessian(row, column) +=
              own.hessian(row, column) - pull[row] * pull[column] / (information + precision);
        }
      }
      effort_.add(static_cast<double>(200 + 2 * size_ * size_));
    });
    return total;
  }

  // That any group had about its offset, in the latest expansion within groups.
  double max_information() const { return max_information_; }

 private:
  // Sweeps each group at its best offset, and calls add(offset, drift), which sets the offset's
  // derivatives by the point. Without a best offset, the total is ruined.
  template <class Add>
  void sweep_groups(const math::Vector& point, double precision, int orders, Expansion& total,
                    Add add) {
    constexpr double kMaxGuessLength = 1;  // further out, a linear guess is not trusted
    // Only Laplace's determinant is not stationary in the offset.
    const double tolerance = orders > 1 ? 1e-6 : 1e-4;
    math::Vector move = std::exchange(last_point_, point);
    for (std::size_t index = 0; index < move.size(); ++index)
      move[index] = point[index] - move[index];
    for (std::size_t group = 0; group < offsets_.size(); ++group) {
      Sweep::Options options{groups_[group], groups_[group + 1]};
      const double guess = drifts_[group].empty() ? 0 : math::dot(drifts_[group], move);
      options.offset = offsets_[group] + (std::abs(guess) < kMaxGuessLength ? guess : 0);
      if (!find_offset(point, precision, tolerance, options)) {
        total.value = -std::numeric_limits<double>::infinity();
        return;
      }
      offsets_[group] = options.offset;
      options.orders = orders;
      options.intercepts_only = false;
      sweep_.run(point, options);
      add(options.offset, drifts_[group]);
    }
  }

  // Newton's method within a bracket. The slope falls, so its sign tells on which side the mode is.
  bool find_offset(const math::Vector& point, double precision, double tolerance,
                   Sweep::Options& options) {
    constexpr int kMaxModeSteps = 200;  // more than bisection alone would take
    double low = -std::numeric_limits<double>::infinity(), high = -low, longest = 2;
    options.intercepts_only = true;
    for (int steps = 0; steps < kMaxModeSteps; ++steps) {
      sweep_.run(point, options);
      double& offset = options.offset;
      const double derivative = sweep_.offset_gradient() - precision * offset;
      double step = derivative / (sweep_.offset_hessian() + precision);
      (derivative > 0 ? low : high) = offset;
      if (std::abs(step) > longest) {
        step = std::copysign(longest, step);
        longest *= 2;
      }
      offset += step;
      // What is left after a step is at most half its square.
      if (std::abs(step) < tolerance || high - low < 1e-12) return true;
      if (!(low < offset && offset < high)) offset = (low + high) / 2;
    }
    return false;
  }

  // The group adds l(u) - t u^2 / 2 + ln(t / D) / 2, where t is the precision, u the best offset,
  // and D = t - l''(u). Vectors have an entry for each coefficient and then one for ln t.
  void add_group(Expansion& total, double precision, double offset, math::Vector& drift) const {
    const Expansion own = sweep_.expansion();
    const math::Matrix third = sweep_.hessian(1), fourth = sweep_.hessian(2);
    // An offset acts as a change in every intercept.
    math::Vector pull = own.hessian.times(intercepts_),
                 curvature_gradient = third.times(intercepts_);
    math::Vector third_gradient = fourth.times(intercepts_);
    const double information = std::max(math::dot(intercepts_, pull), 0.0);
    const double curvature = information + precision;
    const double third_derivative = math::dot(intercepts_, curvature_gradient),
                 fourth_derivative = math::dot(intercepts_, third_gradient);
    pull.push_back(precision * offset);
    curvature_gradient.push_back(precision);
    third_gradient.push_back(0);

    drift.resize(size_ + 1);
    math::Vector curvature_change(size_ + 1);  // of D, as u follows
    for (std::size_t index = 0; index <= size_; ++index) {
      drift[index] = -pull[index] / curvature;
      curvature_change[index] = curvature_gradient[index] + third_derivative * drift[index];
    }

    const double shrinkage = precision * offset * offset / 2;
    total.value += own.value - shrinkage - std::log1p(information / precision) / 2;
    for (std::size_t row = 0; row <= size_; ++row) {
      total.gradient[row] += (row < size_ ? own.gradient[row] : 0.5 - shrinkage) -
                             curvature_change[row] / (2 * curvature);
      for (std::size_t column = 0; column <= size_; ++column) {
        const auto entry = [&](const math::Matrix& in_coefficients, double in_precision) {
          if (row < size_ && column < size_) return in_coefficients(row, column);
          return row == column ? in_precision : 0;
        };
        const auto following = [&](const math::Vector& mixed, double in_offset) {
          return mixed[row] * drift[column] + drift[row] * mixed[column] +
                 in_offset * drift[row] * drift[column];
        };
        const double drift_change =
            -(entry(third, precision * offset) + following(curvature_gradient, third_derivative)) /
            curvature;
        const double curvature_hessian = entry(fourth, precision) +
                                         following(third_gradient, fourth_derivative) +
                                         third_derivative * drift_change;
        total.hessian(row, column) +=
            entry(own.hessian, shrinkage) + pull[row] * drift[column] +
            (curvature_hessian - curvature_change[row] * curvature_change[column] / curvature) /
                (2 * curvature);
      }
    }
  }

  Sweep sweep_;
  const GroupStarts groups_;
  Effort& effort_;
  const std::size_t size_;
  math::Vector intercepts_;  // one at each equation's intercept
  math::Vector offsets_;     // from the latest expansion, and the start for the next
  math::Vector last_point_;
  std::vector<math::Vector> drifts_;  // there, of each offset
  double max_information_ = 0;
};

}  // namespace

std::optional<math::Vector> within_group_start(const Sample& sample, GroupStarts groups,
                                               math::Vector coefficients, Effort& effort) {
  // So weak a prior only keeps the fit finite under separation.
  constexpr double kWeakPrecision = 1e-4, kMinInformation = 0.05;
  GroupedLikelihood likelihood(sample, groups, effort);
  const auto expand = [&](const math::Vector& point) {
    Expansion expansion = likelihood.expand_within(point, kWeakPrecision);
    add_priors(expansion, point, point.size(), kWeakPrecision);
    return expansion;
  };
  Mode mode =
      maximise({expand, Criterion::likelihood, extents_of(sample)}, std::move(coefficients));
  if (!mode.converged || likelihood.max_information() < kMinInformation) return std::nullopt;

  // A group without rows has an offset of exactly zero.
  math::Vector offsets = likelihood.offsets();
  std::erase(offsets, 0.0);
  const double count = std::max(static_cast<double>(offsets.size()), 1.0);
  const double mean = std::accumulate(offsets.begin(), offsets.end(), 0.0) / count;
  for (double& offset : offsets) offset -= mean;
  for (std::size_t index = 0; index < mode.point.size(); index += sample.terms.size()) {
    mode.point[index] += mean;
  }
  const double min_variance = 1 / likelihood.max_information();
  mode.point.push_back(-std::log(std::max(math::dot(offsets, offsets) / count, min_variance)));
  return std::move(mode.point);
}

double integration_error(const Sample& sample, GroupStarts groups, const GroupedMode& fit,
                         Effort& effort) {
  // The trapezoid rule after a sinh substitution, whose error falls exponentially in 1 / kStep.
  constexpr double kStep = 0.2, kLastNode = 16, kNegligibleShare = 1e-8;
  // The next term of Laplace's series then leaves about a ten-thousandth for each group.
  constexpr double kMinCurvatureForSeries = 12;
  const double precision = std::exp(fit.mode.point.back());
  Sweep sweep(sample, sample.terms.size(), effort);
  double error = 0;
  for (std::size_t group = 0; group < fit.offsets.size(); ++group) {
    Sweep::Options options{groups[group], groups[group + 1]};
    options.intercepts_only = true;
    const auto height = [&](double distance) {
      options.offset = fit.offsets[group] + distance;
      sweep.run(fit.mode.point, options);
      return sweep.value() - precision * options.offset * options.offset / 2;
    };
    options.orders = 3;
    const double peak = height(0), curvature = sweep.offset_hessian() + precision;
    if (curvature > kMinCurvatureForSeries) {
      const double third_derivative = sweep.offset_hessian(1),
                   fourth_derivative = sweep.offset_hessian(2);
      error +=
          (5 * third_derivative * third_derivative / (24 * curvature) - fourth_derivative / 8) /
          (curvature * curvature);
      continue;
    }
    const double width = 1 / std::sqrt(curvature);
    options.orders = 0;
    // Nodes spread out as sinh does, since one side can be a cliff and the other a long tail.
    const double unit = std::min(width, 1.0);
    double sum = 1;
    for (const double side : {-unit, unit}) {
      for (double node = kStep; node < kLastNode; node += kStep) {
        const double share = std::exp(height(side * std::sinh(node)) - peak) * std::cosh(node);
        if (!(share > kNegligibleShare)) break;
        sum += share;
      }
    }
    error += std::log(sum * kStep * unit / (width * std::sqrt(2 * std::numbers::pi)));
  }
  return error;
}

GroupedMode fit_generalised(const Sample& sample, const Design::Variable& child,
                            Criterion criterion, GroupStarts groups, math::Vector start,
                            Effort& effort) {
  GroupedLikelihood likelihood(sample, groups, effort);
  const auto expand = [&](const math::Vector& point) {
    Expansion expansion = likelihood.expand(point);
    expansion.value -= child.log_factorials;
    return expansion;
  };
  // With large counts the value is a small difference of large sums.
  const double rounding = 1e-14 * child.log_factorials;
  Mode mode = maximise({expand, criterion, extents_of(sample), rounding}, std::move(start));
  return {std::move(mode), likelihood.offsets()};
}

}  // namespace pgmkit::local::regression
