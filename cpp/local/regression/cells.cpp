#include "local/regression/cells.hpp"

#include <algorithm>
#include <array>

namespace pgmkit::local::regression {
namespace {

double configurations(const Design& design, NodeSpan parents) {
  double product = 1;
  for (const Node parent : parents) product *= static_cast<double>(design[parent].levels);
  return product;
}

}  // namespace

bool Cells::pay_off(const Design& design, Node child, NodeSpan parents) {
  const double cells = configurations(design, parents);
  return cells > 0 && cells * static_cast<double>(design[child].responses.size() + 1) <=
                          static_cast<double>(2 * design.rows());
}

Cells::Cells(const Design& design, Node child, NodeSpan parents, Effort& effort)
    : sample_(design.sample(child, parents)) {
  // Each cell has the weight of each state, or else its weight and the sum of its counts.
  const Design::Variable& response = design[child];
  const std::size_t width = sample_.responses.size() + 1;
  const auto cell_count = static_cast<std::size_t>(configurations(design, parents));
  math::Vector sums(cell_count * width);
  std::vector<std::size_t> example_row(cell_count);
  for (std::size_t first = 0; first < design.rows(); first += kernels::kRegressionRows) {
    const std::size_t rows = std::min(kernels::kRegressionRows, design.rows() - first);
    std::array<std::uint32_t, kernels::kRegressionRows> cells{};
    for (const Node parent : parents) {
      const auto levels = static_cast<std::uint32_t>(design[parent].levels);
      const std::uint16_t* codes = &design[parent].codes[first];
      for (std::size_t row = 0; row < rows; ++row) cells[row] = cells[row] * levels + codes[row];
    }
    for (std::size_t row = first; row < first + rows; ++row) {
      const double weight = sample_.weights[row];
      if (weight == 0) continue;
      const std::size_t cell = cells[row - first];
      example_row[cell] = row;
      if (response.link == kernels::Link::logit) {
        sums[cell * width + response.codes[row]] += weight;
      } else {
        sums[cell * width] += weight;
        sums[cell * width + 1] += weight * response.counts[row];
      }
    }
  }
  effort.add(static_cast<double>(design.rows() * (8 + parents.size())) / 5);

  const std::size_t terms = sample_.terms.size();
  columns_.resize(terms + width);
  math::Vector& weights = columns_[terms];
  for (std::size_t cell = 0; cell < cell_count; ++cell) {
    const double* own = &sums[cell * width];
    double weight = own[0];
    for (std::size_t state = 1; response.link == kernels::Link::logit && state < width; ++state) {
      weight += own[state];
    }
    if (weight == 0) continue;
    weights.push_back(weight);
    for (std::size_t index = 1; index < width; ++index) {
      columns_[terms + index].push_back(own[index] / weight);
    }
    for (std::size_t index = 0; index < terms; ++index) {
      columns_[index].push_back(sample_.terms[index].at(example_row[cell]));
    }
  }

  sample_.rows = padded(weights.size());
  for (math::Vector& column : columns_) column.resize(sample_.rows);
  sample_.weights = weights.data();
  for (std::size_t index = 0; index < terms; ++index) {
    sample_.terms[index].values = columns_[index].data();
  }
  for (std::size_t index = 1; index < width; ++index) {
    sample_.responses[index - 1].values = columns_[terms + index].data();
  }
}

GroupTotals::GroupTotals(const Sample& sample, std::span<const std::size_t> group_starts,
                         Effort& effort)
    : sample_(sample) {
  const std::size_t groups = group_starts.size() - 1;
  sample_.rows = groups * kernels::kRealLanes;
  weights_.resize(sample_.rows);
  means_.assign(sample.responses.size(), weights_);
  const Term& response = sample.responses[0];
  for (std::size_t group = 0; group < groups; ++group) {
    const std::size_t place = group * kernels::kRealLanes;
    starts_.push_back(place);
    for (std::size_t row = group_starts[group]; row < group_starts[group + 1]; ++row) {
      const double weight = sample.weights[row];
      weights_[place] += weight;
      if (sample.link == kernels::Link::log) {
        means_[0][place] += weight * response.values[row];
      } else if (response.codes[row] > 0) {
        means_[response.codes[row] - 1][place] += weight;
      }
    }
    if (weights_[place] == 0) continue;
    for (math::Vector& means : means_) means[place] /= weights_[place];
  }
  starts_.push_back(sample_.rows);
  effort.add(static_cast<double>(2 * sample.rows));
  sample_.weights = weights_.data();
  for (std::size_t index = 0; index < means_.size(); ++index) {
    sample_.responses[index].values = means_[index].data();
  }
}

}  // namespace pgmkit::local::regression
