#include "learn/em/gaussian_expectation.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "inference/exact/elimination_order.hpp"
#include "math/matrix.hpp"

namespace pgmkit::learn::em {
namespace {

using math::Cholesky;
using math::Matrix;
using math::Vector;

constexpr std::size_t kMaxRotatedWidth = 64;  // rotating a row takes time quadratic in it

void add_products(const Vector& terms, double weight, double* moments) {
  for (std::size_t first = 0; first < terms.size(); ++first, moments += terms.size()) {
    const double scaled = weight * terms[first];
    for (std::size_t second = 0; second <= first; ++second) {
      moments[second] += scaled * terms[second];
    }
  }
}

// Givens rotations keep the rows triangular, so there are never more of them than columns.
void take_row(Vector& row, Vector& rows) {
  const std::size_t width = row.size(), count = rows.size() / width;
  if (width <= kMaxRotatedWidth) math::rotate_into(rows, row);
  if (width > kMaxRotatedWidth || count < width) rows.insert(rows.end(), row.begin(), row.end());
}

}  // namespace

GaussianExpectation::GaussianExpectation(const IncompleteRows& rows, double max_bytes,
                                         Worker worker) {
  for (const NodeSet& scope : rows.scopes) {
    first_terms_.push_back(first_terms_.back() + scope.size() + 1);
    first_moments_.push_back(first_moments_.back() + (scope.size() + 1) * (scope.size() + 1));
  }
  observed_moments.resize(first_moments_.back());

  RowSplitter splitter(rows);
  Vector terms;
  const auto gather = [&](const NodeSet& variables, double scale) {
    terms.resize(variables.size() + 1);
    for (std::size_t place = 0; place < variables.size(); ++place) {
      terms[place] = scale * splitter.values[variables[place]];
    }
    terms.back() = scale;
  };
  std::size_t words = 0;
  for (std::size_t row = 0; row < rows.count; ++row) {
    if (row % 64 == 0) worker.checkpoint();
    const double weight = rows.weight(row);
    if (weight == 0) continue;
    splitter.split(row, patterns_);
    for (const Node factor : splitter.observed) {
      gather(rows.scopes[factor], 1);
      add_products(terms, weight, &observed_moments[first_moments_[factor]]);
    }
    for (const Node pattern : splitter.groups) {
      if (pattern == groups_.size()) {
        words +=
            groups_.emplace_back(open_group(Pattern(patterns_[pattern]), rows)).places.size() + 16;
      }
      Group& group = groups_[pattern];
      gather(group.known, std::sqrt(weight));
      words -= group.rows.capacity();
      take_row(terms, group.rows);
      words += group.rows.capacity();
      group.weight += weight;
    }
    if (const double bytes = static_cast<double>(8 * words + patterns_.bytes());
        bytes > max_bytes) {
      throw inference::exact::TooDense(bytes * static_cast<double>(rows.count) /
                                       static_cast<double>(row + 1));
    }
  }
  double cost = 0;
  for (std::size_t index = 0; index < groups_.size(); ++index) {
    const Group& group = groups_[index];
    const auto unknowns = static_cast<double>(Pattern(patterns_[index]).unknowns.size());
    const auto count = static_cast<double>(group.rows.size() / (group.known.size() + 1));
    const auto places = static_cast<double>(group.places.size());
    ends_.push_back(cost += 200 + (count + unknowns) * unknowns * unknowns + 4 * count * places);
  }
}

GaussianExpectation::Group GaussianExpectation::open_group(const Pattern& pattern,
                                                           const IncompleteRows& rows) const {
  Group group;
  for (const Node factor : pattern.factors) {
    for (const Node variable : rows.scopes[factor]) {
      if (pattern.place_of(variable) == kNoNode) group.known.push_back(variable);
    }
  }
  std::ranges::sort(group.known);
  group.known.erase(std::unique(group.known.begin(), group.known.end()), group.known.end());
  const auto place_of = [&](Node variable) {
    if (const Node place = pattern.place_of(variable); place != kNoNode) return place;
    const auto earlier = std::ranges::lower_bound(group.known, variable) - group.known.begin();
    return static_cast<Node>(pattern.unknowns.size() + static_cast<std::size_t>(earlier));
  };
  for (const Node factor : pattern.factors) {
    for (const Node variable : rows.scopes[factor]) group.places.push_back(place_of(variable));
    group.places.push_back(place_of(kNoNode));  // the constant sorts last
  }
  return group;
}

// Returns the entropy.
double GaussianExpectation::add_group(std::size_t index, const double* residuals,
                                      double* moments) const {
  const Pattern pattern(patterns_[index]);
  const Group& group = groups_[index];
  const std::size_t unknowns = pattern.unknowns.size(), width = group.known.size() + 1;
  const auto for_each_factor = [&](auto visit) {
    const Node* places = group.places.data();
    for (const Node factor : pattern.factors) {
      visit(NodeSpan(places, terms_of(factor)), residuals + first_terms_[factor],
            moments + first_moments_[factor]);
      places += terms_of(factor);
    }
  };
  const auto for_each_unknown_pair = [&](NodeSpan places, auto visit) {
    for (std::size_t first = 0; first < places.size(); ++first) {
      for (std::size_t second = 0; places[first] < unknowns && second < places.size(); ++second) {
        if (places[second] < unknowns) visit(first, second);
      }
    }
  };

  Matrix precision(unknowns);
  for_each_factor([&](NodeSpan places, const double* weights, double*) {
    for_each_unknown_pair(places, [&](std::size_t first, std::size_t second) {
      precision(places[first], places[second]) += weights[first] * weights[second];
    });
  });
  const Cholesky root = Cholesky::raising(precision);
  const Matrix covariance = root.inverse();
  for_each_factor([&](NodeSpan places, const double*, double* own) {
    for_each_unknown_pair(places, [&](std::size_t first, std::size_t second) {
      if (second > first) return;
      own[first * places.size() + second] +=
          group.weight * covariance(places[first], places[second]);
    });
  });

  Vector values(unknowns + width), pull(unknowns), terms;
  for (std::size_t first = 0; first < group.rows.size(); first += width) {
    std::fill_n(values.data(), unknowns, 0);
    std::copy_n(&group.rows[first], width, values.data() + unknowns);
    std::ranges::fill(pull, 0);
    for_each_factor([&](NodeSpan places, const double* weights, double*) {
      double residual = 0;
      for (std::size_t at = 0; at < places.size(); ++at) {
        residual += weights[at] * values[places[at]];
      }
      for (std::size_t at = 0; at < places.size(); ++at) {
        if (places[at] < unknowns) pull[places[at]] -= weights[at] * residual;
      }
    });
    pull = root.solve(std::move(pull));
    std::ranges::copy(pull, values.begin());
    for_each_factor([&](NodeSpan places, const double*, double* own) {
      terms.resize(places.size());
      for (std::size_t at = 0; at < places.size(); ++at) terms[at] = values[places[at]];
      add_products(terms, 1, own);
    });
  }
  const double per_unknown = 1 + std::log(2 * std::numbers::pi);
  return group.weight * (static_cast<double>(unknowns) * per_unknown - root.log_determinant()) / 2;
}

std::vector<double> GaussianExpectation::pass(const double* residuals, Worker worker) const {
  std::vector<double> sums(observed_moments.size() + 1);
  const auto add = [&](std::size_t first, std::size_t end, double* moments, Worker own) {
    double checked = 0;
    for (std::size_t index = first; index < end; ++index) {
      if (ends_[index] > checked + 1e6) {
        own.checkpoint();
        checked = ends_[index];
      }
      moments[observed_moments.size()] += add_group(index, residuals, moments);
    }
  };
  add_in_ranges(ends_, sums, add, worker);
  return sums;
}

}  // namespace pgmkit::learn::em
