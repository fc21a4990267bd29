#include "infer/table.hpp"

#include <array>
#include <cmath>
#include <numeric>

namespace pgmkit {
namespace {

// The first state whose running sum passes `uniform`. The search has no branch on the data,
// which random numbers would mispredict.
std::uint32_t invert(const double* cumulative, std::uint32_t states, double uniform) {
  std::uint32_t state = 0;
  for (std::uint32_t remaining = states; remaining > 1;) {
    const std::uint32_t half = remaining / 2;
    state += half * (cumulative[state + half - 1] <= uniform);
    remaining -= half;
  }
  return state;
}

}  // namespace

Table::Table(std::span<const double> probabilities, std::uint32_t states)
    : states_(states), cumulative_(probabilities.size()) {
  logs_.reserve(probabilities.size());
  for (const double probability : probabilities) logs_.push_back(std::log(probability));
  for (std::size_t first = 0; first < probabilities.size(); first += states) {
    const auto row = probabilities.subspan(first, states);
    const auto sums = std::span(cumulative_).subspan(first, states);
    std::partial_sum(row.begin(), row.end(), sums.begin());
    // Otherwise rounding could leave room to draw a last state that has probability zero.
    const double total = sums.back();
    for (double& sum : sums) sum /= total;
  }
}

bool Table::fits(std::span<const Column> columns, const Axes& family) const {
  return columns[family.back()].states == states_ && cell_count(columns, family) == logs_.size();
}

void Table::draw(std::span<const Column> columns, const Axes& family, RowBlock block, Random random,
                 void* values) const {
  std::array<std::uint32_t, kBlockRows> configurations;
  locate_cells(columns, std::span(family).first(family.size() - 1), block, configurations.data());
  // Local copies stay in registers, although a store of one byte might alias anything.
  const double* const cumulative = cumulative_.data();
  const std::uint32_t states = states_;
  columns[family.back()].visit([&]<class Code>(const Code*) {
    Code* const codes = static_cast<Code*>(values) + block.first;
    for (std::size_t row = 0; row < block.size; ++row) {
      const double* const sums = cumulative + configurations[row] * states;
      codes[row] = static_cast<Code>(invert(sums, states, random.uniform()));
    }
  });
}

void Table::add_log_probabilities(std::span<const Column> columns, const Axes& family,
                                  RowBlock block, double* totals) const {
  std::array<std::uint32_t, kBlockRows> cells;
  locate_cells(columns, family, block, cells.data());
  for (std::size_t row = 0; row < block.size; ++row) totals[row] += logs_[cells[row]];
}

}  // namespace pgmkit
