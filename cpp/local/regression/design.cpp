#include "local/regression/design.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <utility>

#include "math/logarithms.hpp"

namespace pgmkit::local::regression {
namespace {

// Parents that are counts up to this size can be tabulated like categories.
constexpr double kMaxTabulatedCount = 1000;

// The mean and the standard deviation, which for a constant is given as one.
std::pair<double, double> centre_and_scale(const math::Vector& values,
                                           const math::Vector& weights) {
  // Measuring from one of the values, in units of the range, avoids cancellation and overflow.
  const double origin = values[std::ranges::max_element(weights) - weights.begin()];
  double range = 0, total = 0, mean = 0, squares = 0;
  for (const double value : values) range = std::max(range, std::abs(value - origin));
  if (range == 0) return {origin, 1};
  for (std::size_t row = 0; row < values.size(); ++row) {
    total += weights[row];
    mean += weights[row] * ((values[row] - origin) / range);
  }
  mean /= total;
  for (std::size_t row = 0; row < values.size(); ++row) {
    const double deviation = (values[row] - origin) / range - mean;
    squares += weights[row] * deviation * deviation;
  }
  const double scale = range * std::sqrt(squares / (total > 1 ? total - 1 : total));
  return {origin + range * mean, scale > 0 ? scale : 1};
}

}  // namespace

template <class Item, class ValueOfRow>
std::vector<Item> Design::placed(ValueOfRow value_of_row) const {
  std::vector<Item> items(rows());
  for (std::size_t row = 0; row < place_of_row_.size(); ++row) {
    items[place_of_row_[row]] = static_cast<Item>(value_of_row(row));
  }
  return items;
}

Design::Design(const Observations& observations, Criterion criterion,
               const kernels::RegressionKernels& kernels, Worker worker)
    : kernels_(kernels), variables_(observations.variables.size() + 1) {
  const auto weight_of = [&](std::size_t row) {
    return observations.weights.empty() ? 1 : observations.weights[row];
  };
  weights_.resize(place_rows(observations));
  weights_ = placed<double>(weight_of);
  variables_.back().values.assign(rows(), 1);
  variables_.back().terms = {{.values = variables_.back().values.data(), .low = 1}};

  worker.for_each(node_count(), [&](std::size_t node, Worker) {
    const Observations::Variable& given = observations.variables[node];
    Variable& variable = variables_[node];
    variable.link = given.link;
    if (given.link == kernels::Link::logit) {
      variable.levels = given.categories.states;
      variable.codes = given.categories.visit([&](const auto* codes) {
        return placed<std::uint16_t>([&](std::size_t row) { return codes[row]; });
      });
      for (std::size_t state = 1; state < variable.levels; ++state) {
        variable.terms.push_back(
            {.codes = variable.codes.data(), .state = static_cast<std::uint16_t>(state)});
      }
      variable.responses = variable.terms;
    } else {
      add_numbers(variable, given.values, criterion);
    }
    if (!given.was_set.empty()) {
      variable.own_weights =
          placed<double>([&](std::size_t row) { return given.was_set[row] ? 0 : weight_of(row); });
    }
    summarise_child(static_cast<Node>(node));
  });
}

// Returns the number of rows with their padding.
std::size_t Design::place_rows(const Observations& observations) {
  const bool is_grouped = !observations.groups.empty();
  const auto group_of = [&](std::size_t row) { return is_grouped ? observations.groups[row] : 0; };
  std::vector<std::size_t> next(is_grouped ? observations.group_count + 1 : 2);
  for (std::size_t row = 0; row < observations.rows; ++row) ++next[group_of(row) + 1];
  for (std::size_t& size : next) size = padded(size);
  std::partial_sum(next.begin(), next.end(), next.begin());
  if (is_grouped) group_starts_ = next;
  for (std::size_t row = 0; row < observations.rows; ++row) {
    place_of_row_.push_back(next[group_of(row)]++);
  }
  return next.back();
}

void Design::add_numbers(Variable& variable, std::span<const double> values,
                         Criterion criterion) const {
  variable.values = placed<double>([&](std::size_t row) { return values[row]; });
  if (variable.link == kernels::Link::log) {
    variable.counts = variable.values;
    const double largest = std::ranges::max(values);
    if (largest <= kMaxTabulatedCount) {
      variable.codes = placed<std::uint16_t>([&](std::size_t row) { return values[row]; });
      variable.levels = static_cast<std::size_t>(largest) + 1;
    }
  }
  // The prior is on the coefficient of a raw count, whereas the likelihood ignores units.
  if (variable.link == kernels::Link::identity || criterion == Criterion::likelihood) {
    std::tie(variable.centre, variable.scale) = centre_and_scale(variable.values, weights_);
  }
  for (std::size_t row = 0; row < rows(); ++row) {
    double& value = variable.values[row];
    value = weights_[row] > 0 ? (value - variable.centre) / variable.scale : 0;
  }
  const auto [low, high] = std::ranges::minmax(variable.values);
  variable.terms = {{.values = variable.values.data(), .low = low, .high = high}};
  variable.responses = variable.terms;
  if (variable.link == kernels::Link::log)
    variable.responses = {{.values = variable.counts.data()}};
}

void Design::summarise_child(Node child) {
  Variable& variable = variables_[child];
  const double* weight = weights(child);
  variable.total_weight = std::accumulate(weight, weight + rows(), 0.0);
  variable.response_totals.assign(variable.responses.size(), 0);
  for (std::size_t row = 0; row < rows(); ++row) {
    if (variable.link == kernels::Link::log) {
      variable.response_totals[0] += weight[row] * variable.counts[row];
      if (variable.counts[row] < 2) continue;
      variable.log_factorials += weight[row] * math::log_factorial(variable.counts[row]);
    } else if (variable.link == kernels::Link::logit && variable.codes[row] > 0) {
      variable.response_totals[variable.codes[row] - 1] += weight[row];
    }
  }
}

const double* Design::weights(Node child) const {
  const math::Vector& own = variables_[child].own_weights;
  return own.empty() ? weights_.data() : own.data();
}

Sample Design::sample(Node child, NodeSpan parents) const {
  const Variable& variable = variables_[child];
  Sample sample{variable.link, variables_.back().terms, variable.responses, weights(child), rows(),
                &kernels_};
  for (const Node parent : parents) {
    const std::vector<Term>& terms = variables_[parent].terms;
    sample.terms.insert(sample.terms.end(), terms.begin(), terms.end());
  }
  return sample;
}

std::size_t Design::term_count(NodeSpan parents) const {
  std::size_t count = 1;
  for (const Node parent : parents) count += variables_[parent].terms.size();
  return count;
}

}  // namespace pgmkit::local::regression
