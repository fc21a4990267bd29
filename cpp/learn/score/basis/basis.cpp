#include "learn/score/basis/basis.hpp"

#include <algorithm>
#include <cmath>

#include "base/random.hpp"

namespace pgmkit::learn::score::basis {
namespace {

void expand_numbers(const Column& column, const count::RowSet& rows, std::size_t first,
                    std::size_t count, double* out, std::size_t stride) {
  const std::vector<double>& knots = column.knots;
  double values[Basis::kRowsAtOnce], shares[Basis::kRowsAtOnce];
  std::size_t segments[Basis::kRowsAtOnce] = {};
  for (std::size_t i = 0; i < count; ++i) {
    values[i] = column.source.values[rows.row(first + i)] * column.unit;
  }
  // A binary search without branches, for all the rows in step.
  for (std::size_t left = knots.size() - 1; left > 1; left -= left / 2) {
    for (std::size_t i = 0; i < count; ++i) {
      segments[i] += (knots[segments[i] + left / 2] <= values[i]) * (left / 2);
    }
  }
  for (std::size_t i = 0; i < count; ++i) {
    const double low = knots[segments[i]], high = knots[segments[i] + 1];
    shares[i] = (values[i] - low) / (high - low);
  }
  for (Term term = 0; term < column.size(); ++term, out += stride) {
    const double* at = &column.table[term * knots.size()];
    for (std::size_t i = 0; i < count; ++i) {
      out[i] = at[segments[i]] + shares[i] * (at[segments[i] + 1] - at[segments[i]]);
    }
  }
}

void expand_states(const Column& column, const count::RowSet& rows, std::size_t first,
                   std::size_t count, double* out, std::size_t stride) {
  std::size_t states[Basis::kRowsAtOnce];
  column.source.categories.visit([&](const auto* codes) {
    for (std::size_t i = 0; i < count; ++i) states[i] = codes[rows.row(first + i)];
  });
  for (Term term = 0; term < column.size(); ++term, out += stride) {
    const double* at = &column.table[term * column.source.categories.states];
    for (std::size_t i = 0; i < count; ++i) out[i] = at[states[i]];
  }
}

}  // namespace

std::vector<std::uint32_t> sample_of(const count::RowSet& rows, std::size_t most) {
  const std::size_t size = std::min(rows.size, most);
  Random random(0);
  std::vector<std::uint32_t> sampled;
  for (std::size_t index = 0; index < size; ++index) {
    const std::size_t first = index * rows.size / size, end = (index + 1) * rows.size / size;
    sampled.push_back(static_cast<std::uint32_t>(rows.row(first + random.below(end - first))));
  }
  return sampled;
}

Basis::Basis(std::vector<Column> given) : columns(std::move(given)) {
  for (Node node = 0; node < columns.size(); ++node) {
    Column& column = columns[node];
    column.first = static_cast<Term>(kurtosis_.size());
    kurtosis_.insert(kurtosis_.end(), column.kurtosis.begin(), column.kurtosis.end());
    const auto renumber = [&](Terms& terms) {
      for (Term& term : terms) term += column.first;
    };
    const auto take_over = [&](Block& block) {
      renumber(block.terms);
      for (const Term term : block.terms) {
        block.tails = std::max(block.tails, tails_of(kurtosis_[term]));
      }
    };
    const auto take_over_response = [&](Response& response) {
      take_over(response.block);
      response.column = node;
    };
    take_over(column.lead);
    if (column.alternative) take_over_response(*column.alternative);
    for (Block& block : column.optional) take_over(block);
    for (Response& response : column.responses) take_over_response(response);
    renumber(column.factors);
    renumber(column.spread);
  }
  column_terms_ = kurtosis_.size();
}

Interaction Basis::add_interaction(Node first, Node second) {
  Interaction added{first, second, {}};
  for (const Term left : columns[first].factors) {
    for (const Term right : columns[second].factors) {
      added.block.terms.push_back(static_cast<Term>(size()));
      added.block.tails = std::max(added.block.tails, tails_of(kurtosis_[left] * kurtosis_[right]));
      products_.emplace_back(left, right);
    }
  }
  return added;
}

bool Basis::are_linked_by_lines(Node first, Node second) const {
  return std::ranges::any_of(columns[first].correlates, [&](Node third) {
    return contains(columns[second].correlates, third);
  });
}

void Basis::expand(const count::RowSet& rows, std::size_t first, std::size_t count, double* out,
                   std::size_t stride) const {
  for (const Column& column : columns) {
    if (column.size() == 0) continue;
    const auto expand_column = column.source.is_numeric() ? expand_numbers : expand_states;
    expand_column(column, rows, first, count, out + column.first * stride, stride);
  }
  double* product = out + column_terms_ * stride;
  for (const auto& [left, right] : products_) {
    for (std::size_t i = 0; i < count; ++i) {
      product[i] = out[left * stride + i] * out[right * stride + i];
    }
    product += stride;
  }
  for (std::size_t i = 0; groups_.count > 0 && i < count; ++i) {
    const double* means = group_means_.means.data() + groups_.of(rows.row(first + i)) * size();
    for (std::size_t term = 0; term < size(); ++term) out[term * stride + i] -= means[term];
  }
}

LevelMeans Basis::means_by(const Levels& levels, const count::RowSet& rows, Worker worker) const {
  LevelMeans found{std::vector<double>(levels.count), std::vector<double>(levels.count * size())};
  constexpr std::size_t kStride = kRowsAtOnce + 8;  // off a power of two, for the cache's sake
  std::vector<double> values(size() * kStride);
  for (std::size_t first = 0; first < rows.size; first += kRowsAtOnce) {
    worker.checkpoint();
    const std::size_t count = std::min(kRowsAtOnce, rows.size - first);
    expand(rows, first, count, values.data(), kStride);
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t level = levels.of(rows.row(first + i));
      const double weight = rows.weight(first + i);
      found.weights[level] += weight;
      double* sums = found.means.data() + level * size();
      for (std::size_t term = 0; term < size(); ++term) {
        sums[term] += weight * values[term * kStride + i];
      }
    }
  }
  for (std::size_t entry = 0; entry < found.means.size(); ++entry) {
    if (const double weight = found.weights[entry / size()]; weight > 0)
      found.means[entry] /= weight;
  }
  return found;
}

const LevelMeans& Basis::centre_within(const Levels& groups, const count::RowSet& rows,
                                       Worker worker) {
  groups_ = {};
  group_means_ = means_by(groups, rows, worker);
  groups_ = groups;
  return group_means_;
}

}  // namespace pgmkit::learn::score::basis
