// Normal regressions from sums of products. Group offsets integrate out exactly: what is left is a
// regression within the groups, and one of the groups' means.
#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <numeric>

#include "local/regression/families.hpp"
#include "math/matrix.hpp"

namespace pgmkit::local::regression {
namespace {

constexpr double kRoundingShare = 1e-13;  // a thousand roundings of a double

struct Group {
  double weight;
  math::Vector means;  // of the terms and then the child
};

std::vector<Group> group_means(const Sample& sample, GroupStarts starts) {
  if (starts.empty()) return {};
  std::vector<Term> terms = sample.terms;
  terms.push_back(sample.responses[0]);
  std::vector<const double*> columns(terms.size());
  math::Vector indicators(terms.size() * kernels::kRegressionRows);
  std::vector<Group> groups;
  for (std::size_t index = 0; index + 1 < starts.size(); ++index) {
    math::Vector sums(terms.size());
    for (std::size_t first = starts[index]; first < starts[index + 1];
         first += kernels::kRegressionRows) {
      const std::size_t rows = std::min(kernels::kRegressionRows, starts[index + 1] - first);
      for (std::size_t term = 0; term < terms.size(); ++term) {
        const Term& own = terms[term];
        columns[term] = own.values != nullptr ? own.values + first
                                              : &indicators[term * kernels::kRegressionRows];
        if (own.values != nullptr) continue;
        sample.kernels->indicate(own.codes + first, own.state, rows,
                                 &indicators[term * kernels::kRegressionRows]);
      }
      sample.kernels->add_products(sample.weights + first, columns[0], columns.data(), terms.size(),
                                   rows, sums.data());
    }
    const double weight = sums[0];
    for (double& sum : sums) sum = weight > 0 ? sum / weight : 0;
    groups.push_back({weight, std::move(sums)});
  }
  return groups;
}

math::Matrix within_groups(math::Matrix products, const std::vector<Group>& groups) {
  for (const auto& [weight, means] : groups) {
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
  NormalLikelihood(const math::Matrix& products, std::vector<Group> groups, Criterion criterion)
      : size_(products.size() - 1),
        weight_(products(0, 0)),
        least_squares_(criterion == Criterion::likelihood ? math::kCollinearShare * weight_ : 0),
        groups_(std::move(groups)),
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
    for (const Group& group : groups_) {
      if (group.weight > 0) add_group(total, point, group);
    }
    for (std::size_t row = 0; row < point.size(); ++row) {
      for (std::size_t column = 0; column < row; ++column) {
        total.hessian(column, row) = total.hessian(row, column);
      }
    }
    return total;
  }

  math::Vector offsets(const math::Vector& point) const {
    math::Vector result;
    for (const Group& group : groups_) {
      const double information = group.weight * std::exp(point[size_]);
      result.push_back(mean_residual(point, group) * information /
                       (information + std::exp(point[size_ + 1])));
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

  double mean_residual(const math::Vector& point, const Group& group) const {
    return group.means[size_] - math::dot(std::span(point).first(size_), group.means);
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
    const double variance = parts[0] + parts[1], residual = mean_residual(point, group);
    const double misfit = residual * residual / variance;
    total.value -= (misfit + std::log1p(parts[1] / parts[0])) / 2;
    total.gradient[size_] -= 0.5;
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
      const double share = parts[part] / variance, derivative = share * (1 - misfit) / 2;
      total.gradient[size_ + part] += derivative;
      total.hessian(size_ + part, size_ + part) += derivative;
      for (std::size_t other = 0; other <= part; ++other) {
        total.hessian(size_ + part, size_ + other) +=
            (misfit - 0.5) * share * parts[other] / variance;
      }
    }
  }

  const std::size_t size_;
  const double weight_, least_squares_;
  const std::vector<Group> groups_;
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

  Profile(const math::Matrix& products, std::vector<Group> groups, Criterion criterion)
      : products_(products),
        size_(products.size() - 1),
        has_priors_(criterion == Criterion::laplace),
        groups_(std::move(groups)),
        within_(within_groups(products, groups_)) {
    const double root = factor(within_).lower()(size_, size_);
    least_squares_ = std::max(root * root, math::kCollinearShare * products(0, 0));
    within_(size_, size_) += least_squares_ - root * root;
  }

  Slice at(double log_ratio) const {
    const double ratio = std::exp(log_ratio), weight = products_(0, 0);
    math::Matrix squares = within_;
    double log_determinant = 0;
    for (const auto& [group_weight, means] : groups_) {
      log_determinant += std::log1p(group_weight * ratio);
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
  const std::vector<Group> groups_;
  math::Matrix within_;
  double least_squares_;  // what is left when every group has a free offset
};

}  // namespace

std::vector<math::Vector> normal_starts(const Sample& sample, const math::Matrix& products,
                                        Criterion criterion, GroupStarts groups, Effort& effort) {
  // A grid of log ratios of variances, up to where rounding hides the smaller: e^32 is about 1e14.
  constexpr double kStep = 0.5, kLastLogRatio = 32;
  const auto size = static_cast<double>(products.size());
  effort.add(static_cast<double>(sample.rows) * size / 4);
  std::vector<Group> means = group_means(sample, groups);
  const double heaviest = std::ranges::max(means, {}, &Group::weight).weight;
  const Profile profile(products, std::move(means), criterion);
  const double rounding = 1e-9 * products(0, 0);

  std::vector<math::Vector> starts;
  Profile::Slice last;
  double best = -std::numeric_limits<double>::infinity();
  bool was_rising = false;
  // Below the first ratio, offsets are lost in the noise of every group's mean.
  for (double log_ratio = -std::log(heaviest) - 3; log_ratio < kLastLogRatio; log_ratio += kStep) {
    effort.add(300 + size * size * size / 3 +
               static_cast<double>(groups.size()) * (20 + size * size / 2));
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

GroupedMode fit_normal(const Sample& sample, const math::Matrix& products, Criterion criterion,
                       GroupStarts groups, math::Vector start, Effort& effort) {
  const auto size = static_cast<double>(products.size());
  if (!groups.empty()) effort.add(static_cast<double>(sample.rows) * size / 4);
  const NormalLikelihood likelihood(products, group_means(sample, groups), criterion);
  const auto expand = [&](const math::Vector& point) {
    effort.add(500 + size * size * size / 3 +
               static_cast<double>(groups.size()) * (50 + size * size));
    return likelihood.expand(point);
  };
  // The likelihood is quadratic in the coefficients, so a term's spread matters, not its extremes.
  math::Vector extents;
  for (std::size_t term = 0; term < sample.terms.size(); ++term) {
    extents.push_back(std::sqrt(products(term, term) / products(0, 0)));
  }
  Mode mode = maximise({expand, criterion, extents}, groups.empty() ? likelihood.start() : start);
  math::Vector offsets = mode.converged ? likelihood.offsets(mode.point) : math::Vector();
  return {std::move(mode), std::move(offsets)};
}

}  // namespace pgmkit::local::regression
