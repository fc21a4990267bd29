// Logistic, softmax and Poisson regressions whose group offsets are integrated out by Laplace's
// method. The derivatives are exact: they follow each offset as it moves with the parameters.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <utility>

#include "local/regression/families.hpp"
#include "local/regression/offsets.hpp"

namespace pgmkit::local::regression {
namespace {

class GroupedLikelihood {
 public:
  GroupedLikelihood(const Sample& sample, GroupStarts groups, Effort& effort)
      : sweep_(sample, sample.terms.size(), effort),
        in_offsets_(sample, sweep_, effort),
        groups_(groups),
        effort_(effort),
        size_(sample.coefficient_count()),
        offsets_(groups.size() - 1) {}

  const math::Vector& offsets() const { return offsets_; }

  Expansion expand(const math::Vector& point) {
    const double precision = std::exp(point.back());
    return sweep_groups(point, precision, [&](GroupBatch batch, Expansion& changes) {
      add_laplace_terms(point, precision, batch, changes);
    });
  }

  // The likelihood at the best offsets under a fixed precision, not their integral. It is concave.
  Expansion expand_within(const math::Vector& coefficients, double precision) {
    max_information_ = 0;
    return sweep_groups(coefficients, precision, [&](GroupBatch batch, Expansion& changes) {
      sweep_.add(coefficients, batch);
      FollowedOffsets(sweep_, batch, precision, precision).add_to(changes);
      for (std::size_t group = 0; group < batch.size(); ++group) {
        max_information_ = std::max(max_information_, sweep_.information(group));
      }
    });
  }

  // That any group had about its offset, in the latest expansion within groups.
  double max_information() const { return max_information_; }

 private:
  // Finds the best offsets of each batch, and calls add(batch, changes), which sweeps it. Without a
  // best offset, the total is ruined.
  template <class Add>
  Expansion sweep_groups(const math::Vector& point, double precision, Add add) {
    Expansion changes(point.size());
    sweep_.clear();
    for_each_batch(groups_, offsets_, [&](const GroupBatch& batch, std::size_t first) {
      if (!std::isfinite(changes.value)) return;
      in_offsets_.prepare(point, batch);
      for (std::size_t group = 0; group < batch.size(); ++group) {
        double offset = offsets_[first + group];
        if (!in_offsets_.find_mode(group, precision, offset)) {
          changes.value = -std::numeric_limits<double>::infinity();
          return;
        }
        offsets_[first + group] = offset;
        changes.value -= precision * offset * offset / 2;
      }
      add(batch, changes);
    });
    const Expansion rows = sweep_.expansion();
    Expansion total(point.size());
    total.value = rows.value;
    std::ranges::copy(rows.gradient, total.gradient.begin());
    for (std::size_t row = 0; row < size_; ++row) {
      std::ranges::copy(rows.hessian.row(row), &total.hessian(row, 0));
    }
    return with_changes(std::move(total), changes);
  }

  // A group adds l(u) - t u^2 / 2 + ln(t / D) / 2, where t is the precision, u the best offset, and
  // D = t - l''(u). Its Hessian is a weighted sum over its rows, which the sweep adds up, plus
  // d v' + v d' - k k' / (2 D^2). Here d is the gradient of u, and k that of D as u follows.
  void add_laplace_terms(const math::Vector& point, double precision, GroupBatch batch,
                         Expansion& changes) {
    const std::size_t count = padded(batch.size());
    ByGroup inverses{}, third_derivatives{}, thirds{}, fourths{}, drift_shares{};
    std::array<ByGroup, 3> of_precision{};  // the pulls of ln t
    for (std::size_t group = 0; group < batch.size(); ++group) {
      const double offset = batch.offsets[group];
      const auto [gradient, information, third, fourth] = in_offsets_.derivatives(group, offset);
      const double inverse = inverses[group] = 1 / (information + precision);
      const double shrinkage = precision * offset * offset / 2;
      third_derivatives[group] = third;
      fourths[group] = inverse / 2;
      thirds[group] = -third * inverse * inverse / 2;
      drift_shares[group] = ((fourth - third * inverse * third) * inverse - 2 / inverse) / 4;
      of_precision[0][group] = precision * offset;
      of_precision[1][group] = precision;
      changes.value -= std::log1p(information / precision) / 2;
      changes.gradient[size_] += 0.5 - shrinkage;
      changes.hessian(size_, size_) +=
          shrinkage + precision * (fourths[group] + thirds[group] * offset);
    }
    batch.orders = 3, batch.thirds = thirds.data(), batch.fourths = fourths.data();
    sweep_.add(point, batch);

    std::array<std::vector<const double*>, 3> pulls;
    for (int order = 0; order < 3; ++order) {
      pulls[order] = sweep_.pulls(order);
      pulls[order].push_back(of_precision[order].data());
    }
    vectors_.resize(3 * (size_ + 1) * count);
    std::vector<const double*> d, v, k;
    for (std::size_t index = 0; index <= size_; ++index) {
      double* const start = &vectors_[3 * index * count];
      double* __restrict const own = start;
      const double *pull = pulls[0][index], *slope = pulls[1][index], *bend = pulls[2][index];
      for (std::size_t group = 0; group < count; ++group) {
        const double drift = own[group] = -pull[group] * inverses[group];
        own[count + group] = fourths[group] * bend[group] + thirds[group] * slope[group] +
                             drift_shares[group] * drift;
        own[2 * count + group] =
            (slope[group] + third_derivatives[group] * drift) * inverses[group];
      }
      d.push_back(start), v.push_back(start + count), k.push_back(start + 2 * count);
    }
    ByGroup ones, minus_halves;
    ones.fill(1), minus_halves.fill(-0.5);
    const auto add_products = sweep_.loops().add_products;
    add_products(minus_halves.data(), ones.data(), k.data(), size_ + 1, count,
                 changes.gradient.data());
    for (std::size_t row = 0; row <= size_; ++row) {
      double* const sums = &changes.hessian(row, 0);
      add_products(ones.data(), d[row], v.data(), row + 1, count, sums);
      add_products(ones.data(), v[row], d.data(), row + 1, count, sums);
      add_products(minus_halves.data(), k[row], k.data(), row + 1, count, sums);
    }
    effort_.add(static_cast<double>(1000 + count * (20 + size_ * (size_ + 20) / 8)));
  }

  Sweep sweep_;
  OffsetLikelihood in_offsets_;
  const GroupStarts groups_;
  Effort& effort_;
  const std::size_t size_;
  math::Vector offsets_;  // from the latest expansion, and the start for the next
  math::Vector vectors_;  // d, v and k / D, by entry of the point and then by group
  double max_information_ = 0;
};

// Of each group.
std::vector<kernels::OffsetDerivatives> offset_derivatives(const Sample& sample, GroupStarts groups,
                                                           const math::Vector& coefficients,
                                                           const math::Vector& offsets,
                                                           Effort& effort) {
  Sweep sweep(sample, sample.terms.size(), effort);
  OffsetLikelihood likelihood(sample, sweep, effort);
  std::vector<kernels::OffsetDerivatives> found;
  for_each_batch(groups, offsets, [&](const GroupBatch& batch, std::size_t) {
    likelihood.prepare(coefficients, batch);
    for (std::size_t group = 0; group < batch.size(); ++group) {
      found.push_back(likelihood.derivatives(group, batch.offsets[group]));
    }
  });
  return found;
}

// What offsets gain at the best intercept, if each group's log-likelihood is quadratic.
double quadratic_gain(std::span<const kernels::OffsetDerivatives> groups, double log_precision) {
  constexpr double kLargeProduct = 1e100;  // until then, a product spares the logarithms
  const double precision = std::exp(log_precision), variance = 1 / precision;
  double twice = 0, product = 1, gradient = 0, information = 0;
  for (const kernels::OffsetDerivatives& group : groups) {
    const double widening = 1 + group.information * variance, share = 1 / widening;
    twice += group.gradient * group.gradient * variance * share;
    gradient += group.gradient * share;
    information += group.information * share;
    if ((product *= widening) > kLargeProduct) twice -= std::log(std::exchange(product, 1));
  }
  return (twice - std::log(product) + gradient * gradient / information) / 2;
}

}  // namespace

std::optional<math::Vector> pooled_start(const Sample& sample, Criterion criterion,
                                         GroupStarts groups, const Mode& plain, Effort& effort) {
  // A grid of log precisions, from where offsets are a thirtieth of the noise in any group's mean.
  constexpr double kStep = 1, kAboveNoise = 7, kLowest = -6;
  constexpr double kNegligibleLoss = 1e-13;  // as a share of the value, which ends Newton's method
  if (plain.is_at_infinity) return std::nullopt;
  const auto derivatives =
      offset_derivatives(sample, groups, plain.point, math::Vector(groups.size() - 1), effort);
  double most = 0, information = 0, squares = 0;
  for (const kernels::OffsetDerivatives& group : derivatives) {
    most = std::max(most, group.information);
    information += group.information;
    squares += group.gradient * group.gradient;
  }
  if (!(most > 0)) return std::nullopt;
  const double rate = criterion == Criterion::laplace ? kPrecisionRate : 0;
  std::vector<double> modes;
  // Where the score statistic is negative, the likelihood has a mode without offsets.
  const bool has_none = rate == 0 && squares <= information;
  if (has_none) modes.push_back(std::log(information / kNegligibleLoss / (1 - plain.peak)));
  double before = std::numeric_limits<double>::quiet_NaN(), last = has_none ? 0 : -HUGE_VAL;
  bool was_rising = false;
  const double highest =
      rate == 0 ? std::log(most) + kAboveNoise : std::log(information / rate) / 2 + 2 * kStep;
  for (double at = highest; at > kLowest; at -= kStep) {
    effort.add(static_cast<double>(50 + 2 * derivatives.size()));
    const double value = quadratic_gain(derivatives, at) - rate * std::exp(at);
    if (was_rising && !(value > last)) {
      // The peak of the parabola through the last three values.
      const double shift = (value - before) / (value - 2 * last + before) / 2;
      modes.push_back(at + kStep * (1 + (std::isfinite(shift) ? shift : 0)));
    }
    was_rising = value > last;
    before = std::exchange(last, value);
  }
  if (modes.size() != 1 || was_rising || !std::isfinite(modes[0])) return std::nullopt;
  math::Vector start = plain.point;
  start.push_back(modes[0]);
  return start;
}

// After Hausman (1978). In a normal model, the slopes within groups have a mode of their own only
// if moving to them adds about 27 times as much as there was to the squares between the groups.
bool has_slopes_of_groups(const Sample& sample, GroupStarts groups, const GroupedMode& fit,
                          Effort& effort) {
  constexpr double kMaxAddedShare = 1;  // a wide margin, for the sake of other models
  const math::Vector& point = fit.mode.point;
  if (fit.mode.is_at_infinity && point.back() < kMaxSizeableLogPrecision) return false;
  const double precision = std::exp(point.back());
  const std::size_t size = sample.coefficient_count();
  Sweep sweep(sample, sample.terms.size(), effort);
  sweep.clear();
  Expansion as_fitted(size), free(size);
  double count = 0;
  for_each_batch(groups, fit.offsets, [&](const GroupBatch& batch, std::size_t) {
    sweep.add(point, batch);
    FollowedOffsets(sweep, batch, precision, precision).add_to(as_fitted);
    FollowedOffsets(sweep, batch, precision, kWeakPrecision).add_to(free);
    for (std::size_t group = 0; group < batch.size(); ++group) {
      count += sweep.information(group) > 0;
    }
  });
  const Expansion rows = sweep.expansion();
  as_fitted = with_changes(rows, as_fitted);
  free = with_changes(rows, free);
  const math::Vector step = math::Cholesky::raising(free.hessian).solve(free.gradient);
  const double added =
      math::dot(step, as_fitted.hessian.times(step)) - math::dot(step, free.hessian.times(step));
  return added < kMaxAddedShare * count;
}

std::optional<math::Vector> within_group_start(const Sample& sample, GroupStarts groups,
                                               math::Vector coefficients, Effort& effort) {
  constexpr double kMinInformation = 0.05;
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
  const auto derivatives = offset_derivatives(sample, groups, fit.mode.point, fit.offsets, effort);
  double error = 0;
  for (std::size_t group = 0; group < fit.offsets.size(); ++group) {
    const double curvature = derivatives[group].information + precision;
    if (curvature > kMinCurvatureForSeries) {
      const double third_derivative = derivatives[group].third,
                   fourth_derivative = derivatives[group].fourth;
      error +=
          (5 * third_derivative * third_derivative / (24 * curvature) - fourth_derivative / 8) /
          (curvature * curvature);
      continue;
    }
    const auto height = [&](double distance) {
      const double offset = fit.offsets[group] + distance;
      sweep.clear();
      sweep.add(fit.mode.point, {groups.subspan(group, 2), &offset, 0});
      return sweep.value() - precision * offset * offset / 2;
    };
    const double peak = height(0), width = 1 / std::sqrt(curvature);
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
