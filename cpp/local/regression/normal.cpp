// Normal regressions from sums of products. Group offsets integrate out exactly: what is left is a
// regression within the groups, and one of the groups' means.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>
#include <utility>

#include "local/regression/families.hpp"
#include "math/matrix.hpp"

namespace pgmkit::local::regression {
namespace {

constexpr double kRoundingShare = 1e-13;  // a thousand roundings of a double

using Group = GroupMeans::Group;

// For the listed groups, which have one weight.
void pool(GroupMeans& groups, std::span<const std::size_t> listed) {
  const std::size_t size = groups.means.size() / groups.weights.size();
  const double weight = groups.weights[listed[0]];
  math::Matrix squares(size);
  for (const std::size_t group : listed) {
    const double* const means = &groups.means[group * size];
    if (listed.size() <= size) groups.pooled.push_back({weight, 1, {means, means + size}});
    for (std::size_t row = 0; row < size && listed.size() > size; ++row) {
      for (std::size_t column = 0; column <= row; ++column) {
        squares(row, column) += means[row] * means[column];
      }
    }
  }
  if (listed.size() <= size) return;
  const math::Cholesky root = math::Cholesky::dropping(squares, squares, kRoundingShare);
  for (std::size_t column = 0; column < size; ++column) {
    if (!root.keeps(column)) continue;
    math::Vector means(size);
    for (std::size_t row = column; row < size; ++row) means[row] = root.lower()(row, column);
    const double count = column == 0 ? static_cast<double>(listed.size()) : 0;
    groups.pooled.push_back({weight, count, std::move(means)});
  }
}

math::Matrix within_groups(math::Matrix products, const std::vector<Group>& groups) {
  for (const auto& [weight, count, means] : groups) {
    for (std::size_t row = 0; row < means.size(); ++row) {
      for (std::size_t column = 0; column < means.size(); ++column) {
        products(row, column) -= weight * means[row] * means[column];
      }
    }
  }
  return products;
}

class NormalLikelihood {
 public:
  NormalLikelihood(const math::Matrix& products, const std::vector<Group>& groups,
                   Criterion criterion)
      : size_(products.size() - 1),
        weight_(products(0, 0)),
        least_squares_(criterion == Criterion::likelihood ? math::kCollinearShare * weight_ : 0),
        groups_(groups),
        root_(
            math::Cholesky::dropping(within_groups(products, groups_), products, kRoundingShare)) {}

  // Least squares. Only without groups.
  math::Vector start() const {
    math::Vector point(size_ + 1);
    const math::Matrix& lower = root_.lower();
    for (std::size_t column = size_; column-- > 0;) {
      if (root_.keeps(column)) point[column] = projection(point, column) / lower(column, column);
    }
    const double squares = lower(size_, size_) * lower(size_, size_);
    point[size_] = std::log(weight_ / (least_squares_ > 0 ? std::max(squares, least_squares_)
                                                          : squares + 2 * kPrecisionRate));
    return point;
  }

  Expansion expand(const math::Vector& point) const {
    Expansion total(point.size());
    add_rows(total, point);
    for (const Group& group : groups_) add_group(total, point, group);
    for (std::size_t row = 0; row < point.size(); ++row) {
      for (std::size_t column = 0; column < row; ++column) {
        total.hessian(column, row) = total.hessian(row, column);
      }
    }
    return total;
  }

  math::Vector offsets(const math::Vector& point, const GroupMeans& groups) const {
    math::Vector result;
    if (groups.weights.empty()) return result;
    const double ratio = std::exp(point[size_ + 1] - point[size_]);
    for (const double weight : groups.weights) {
      const auto means = std::span(groups.means).subspan(result.size() * (size_ + 1));
      result.push_back(mean_residual(point, means) * weight / (weight + ratio));
    }
    return result;
  }

 private:
  // The residuals along one of the factor's orthogonal directions. Squaring these, unlike expanding
  // the square, loses no digits when the fit is close.
  double projection(const math::Vector& point, std::size_t column) const {
    double sum = root_.lower()(size_, column);
    for (std::size_t row = column; row < size_; ++row)
      sum -= root_.lower()(row, column) * point[row];
    return sum;
  }

  double mean_residual(const math::Vector& point, std::span<const double> means) const {
    return means[size_] - math::dot(std::span(point).first(size_), means);
  }

  void add_rows(Expansion& total, const math::Vector& point) const {
    const math::Matrix& lower = root_.lower();
    const double precision = std::exp(point[size_]);
    math::Vector residuals(size_ + 1);
    for (std::size_t column = 0; column <= size_; ++column) {
      residuals[column] = projection(point, column);
    }
    const double misfit = precision * std::max(math::dot(residuals, residuals), least_squares_) / 2;
    total.value = weight_ * (point[size_] - std::log(2 * std::numbers::pi)) / 2 - misfit;
    total.gradient[size_] = weight_ / 2 - misfit;
    total.hessian(size_, size_) = misfit;
    for (std::size_t row = 0; row < size_; ++row) {
      total.gradient[row] = precision * math::dot(residuals, lower.row(row));
      total.hessian(size_, row) = -total.gradient[row];
      for (std::size_t column = 0; column <= row; ++column) {
        total.hessian(row, column) =
            precision * math::dot(lower.row(column).first(column + 1), lower.row(row));
      }
    }
  }

  // A group's mean residual is normal, with the variance of a mean plus that of an offset.
  void add_group(Expansion& total, const math::Vector& point, const Group& group) const {
    const double parts[] = {std::exp(-point[size_]) / group.weight, std::exp(-point[size_ + 1])};
    const double variance = parts[0] + parts[1], residual = mean_residual(point, group.means);
    const double misfit = residual * residual / variance;
    total.value -= (misfit + group.count * std::log1p(parts[1] / parts[0])) / 2;
    total.gradient[size_] -= group.count / 2;
    for (std::size_t row = 0; row < size_; ++row) {
      const double derivative = residual * group.means[row] / variance;
      total.gradient[row] += derivative;
      for (std::size_t column = 0; column <= row; ++column) {
        total.hessian(row, column) += group.means[row] * group.means[column] / variance;
      }
      for (std::size_t part = 0; part < 2; ++part) {
        total.hessian(size_ + part, row) -= derivative * parts[part] / variance;
      }
    }
    for (std::size_t part = 0; part < 2; ++part) {
      const double share = parts[part] / variance, derivative = share * (group.count - misfit) / 2;
      total.gradient[size_ + part] += derivative;
      total.hessian(size_ + part, size_ + part) += derivative;
      for (std::size_t other = 0; other <= part; ++other) {
        total.hessian(size_ + part, size_ + other) +=
            (misfit - group.count / 2) * share * parts[other] / variance;
      }
    }
  }

  const std::size_t size_;
  const double weight_, least_squares_;
  const std::vector<Group>& groups_;
  const math::Cholesky root_;
};

// The best point for each ratio of the offsets' variance to the residual variance.
class Profile {
 public:
  struct Slice {
    math::Vector point;
    double value = std::numeric_limits<double>::infinity();  // without constants
    double ceiling = 0;                                      // on the value at larger ratios
  };

  Profile(const math::Matrix& products, const std::vector<Group>& groups, Criterion criterion)
      : products_(products),
        size_(products.size() - 1),
        has_priors_(criterion == Criterion::laplace),
        groups_(groups),
        within_(within_groups(products, groups_)) {
    const double root = factor(within_).lower()(size_, size_);
    least_squares_ = std::max(root * root, math::kCollinearShare * products(0, 0));
    within_(size_, size_) += least_squares_ - root * root;
  }

  Slice at(double log_ratio) const {
    const double ratio = std::exp(log_ratio), weight = products_(0, 0);
    math::Matrix squares = within_;
    double log_determinant = 0;
    for (const auto& [group_weight, count, means] : groups_) {
      log_determinant += count * std::log1p(group_weight * ratio);
      const double share = group_weight / (1 + group_weight * ratio);
      for (std::size_t row = 0; row <= size_; ++row) {
        for (std::size_t column = 0; column <= row; ++column) {
          squares(row, column) += share * means[row] * means[column];
        }
      }
    }
    const double prior_squares = has_priors_ ? 2 * kPrecisionRate * (1 + 1 / ratio) : 0;
    const auto residual_squares = [&](const math::Cholesky& root) {
      return std::max(std::pow(root.lower()(size_, size_), 2), least_squares_) + prior_squares;
    };
    math::Cholesky root = factor(squares);
    const double precision = weight / residual_squares(root);
    if (has_priors_) {
      // The prior is a ridge. It hardly moves the precision, which sets its height.
      for (std::size_t term = 0; term < size_; ++term) {
        squares(term, term) += kCoefficientPrecision / precision;
      }
      root = factor(squares);
    }
    const math::Matrix& lower = root.lower();
    math::Vector point(size_ + 2);
    for (std::size_t column = size_; column-- > 0;) {
      if (!root.keeps(column)) continue;
      double sum = lower(size_, column);
      for (std::size_t row = column + 1; row < size_; ++row) sum -= lower(row, column) * point[row];
      point[column] = sum / lower(column, column);
    }
    point[size_] = std::log(precision);
    point[size_ + 1] = point[size_] - log_ratio;
    return {
        std::move(point),
        (weight * std::log(precision) - precision * residual_squares(root) - log_determinant) / 2,
        (weight * (std::log(weight / least_squares_) - 1) - log_determinant) / 2};
  }

 private:
  math::Cholesky factor(const math::Matrix& squares) const {
    return math::Cholesky::dropping(squares, products_, kRoundingShare);
  }

  const math::Matrix& products_;
  const std::size_t size_;
  const bool has_priors_;
  const std::vector<Group>& groups_;
  math::Matrix within_;
  double least_squares_;  // what is left when every group has a free offset
};

}  // namespace

GroupMeans::GroupMeans(const Sample& sample, GroupStarts starts, Effort& effort)
    : weights(starts.size() - 1) {
  std::vector<Term> terms = sample.terms;
  terms.push_back(sample.responses[0]);
  const std::size_t size = terms.size(), count = weights.size();
  effort.add(static_cast<double>(size * (sample.rows + 2 * size * count)) / 4);
  math::Vector sums(size * count), indicators(kernels::kRegressionRows);
  std::vector<kernels::Segment> segments;
  for (std::size_t first = 0; first < sample.rows; first += kernels::kRegressionRows) {
    const std::size_t rows = std::min(kernels::kRegressionRows, sample.rows - first);
    list_segments(starts, first, rows, segments);
    for (std::size_t index = 0; index < size; ++index) {
      const double* column = terms[index].block(first, rows, *sample.kernels, indicators.data());
      sample.kernels->add_segment_sums(sample.weights + first, &column, 1, segments.data(),
                                       segments.size(), &sums[index * count], count);
    }
  }
  std::copy_n(sums.begin(), count, weights.begin());
  means.resize(size * count);
  std::vector<std::size_t> order;
  for (std::size_t group = 0; group < count; ++group) {
    if (weights[group] == 0) continue;
    order.push_back(group);
    for (std::size_t index = 0; index < size; ++index) {
      means[group * size + index] = sums[index * count + group] / weights[group];
    }
  }
  const auto weight_of = [&](std::size_t group) { return weights[group]; };
  std::ranges::stable_sort(order, {}, weight_of);
  for (auto next = order.begin(); next != order.end();) {
    const auto end = std::ranges::upper_bound(next, order.end(), weights[*next], {}, weight_of);
    pool(*this, {std::exchange(next, end), end});
  }
}

std::vector<math::Vector> normal_starts(const math::Matrix& products, Criterion criterion,
                                        const GroupMeans& groups, Effort& effort) {
  // A grid of log ratios of variances, up to where rounding hides the smaller: e^32 is about 1e14.
  constexpr double kStep = 0.5, kLastLogRatio = 32;
  const auto size = static_cast<double>(products.size());
  const double heaviest = std::ranges::max(groups.weights);
  const Profile profile(products, groups.pooled, criterion);
  const double rounding = 1e-9 * products(0, 0);

  std::vector<math::Vector> starts;
  Profile::Slice last;
  double best = -std::numeric_limits<double>::infinity();
  bool was_rising = false;
  // Below the first ratio, offsets are lost in the noise of every group's mean.
  for (double log_ratio = -std::log(heaviest) - 3; log_ratio < kLastLogRatio; log_ratio += kStep) {
    effort.add(300 + size * size * size / 3 +
               static_cast<double>(groups.pooled.size()) * (20 + size * size / 2));
    Profile::Slice slice = profile.at(log_ratio);
    const bool is_rising = slice.value > last.value + rounding;
    if (was_rising && !is_rising) starts.push_back(std::move(last.point));
    best = std::max(best, slice.value);
    if (!is_rising && slice.ceiling < best) break;
    was_rising = is_rising;
    last = std::move(slice);
  }
  return starts;
}

GroupedMode fit_normal(const math::Matrix& products, Criterion criterion, const GroupMeans& groups,
                       math::Vector start, Effort& effort) {
  const auto size = static_cast<double>(products.size());
  const NormalLikelihood likelihood(products, groups.pooled, criterion);
  const auto expand = [&](const math::Vector& point) {
    effort.add(500 + size * size * size / 3 +
               static_cast<double>(groups.pooled.size()) * (50 + size * size));
    return likelihood.expand(point);
  };
  // The likelihood is quadratic in the coefficients, so a term's spread matters, not its extremes.
  math::Vector extents;
  for (std::size_t term = 0; term + 1 < products.size(); ++term) {
    extents.push_back(std::sqrt(products(term, term) / products(0, 0)));
  }
  Mode mode = maximise({expand, criterion, extents}, start.empty() ? likelihood.start() : start);
  math::Vector offsets = mode.converged ? likelihood.offsets(mode.point, groups) : math::Vector();
  return {std::move(mode), std::move(offsets)};
}

}  // namespace pgmkit::local::regression
