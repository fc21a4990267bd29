#include "model/table.hpp"

#include <array>
#include <cmath>
#include <numeric>
#include <type_traits>

namespace pgmkit::model {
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

template <std::uint32_t Value>
using Constant = std::integral_constant<std::uint32_t, Value>;

template <class Count, class Code>
void draw_codes(const double* cumulative, Count states, const std::uint32_t* configurations,
                Random random, std::span<Code> codes) {
  for (std::size_t row = 0; row < codes.size(); ++row) {
    const double* const sums = cumulative + configurations[row] * states;
    codes[row] = static_cast<Code>(invert(sums, states, random.uniform()));
  }
}

}  // namespace

TableNode::TableNode(std::span<const double> probabilities, std::uint32_t states)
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

bool TableNode::fits(const Rows& rows, const count::Axes& family) const {
  return rows.columns[family.back()].states == states_ &&
         count::cell_count(rows.columns, family) == logs_.size();
}

void TableNode::draw(const Rows& rows, const count::Axes& family, count::RowBlock block,
                     Random random, void* values) const {
  std::array<std::uint32_t, count::kBlockRows> configurations;
  count::locate_cells(rows.columns, std::span(family).first(family.size() - 1), block,
                      configurations.data());
  draw_given(configurations.data(), block, random, values);
}

void TableNode::draw_given(const std::uint32_t* configurations, count::RowBlock block,
                           Random random, void* values) const {
  count::Column{values, states_}.visit([&]<class Code>(const Code*) {
    const std::span codes(static_cast<Code*>(values) + block.first, block.size);
    const auto draw_among = [&](auto states) {
      draw_codes(cumulative_.data(), states, configurations, random, codes);
    };
    // The usual sizes are made known to the compiler, which then unrolls the search.
    if (states_ == 2) return draw_among(Constant<2>{});
    if (states_ == 3) return draw_among(Constant<3>{});
    if (states_ == 4) return draw_among(Constant<4>{});
    draw_among(states_);
  });
}

void TableNode::add_log_probabilities(const Rows& rows, const count::Axes& family,
                                      count::RowBlock block, double* totals) const {
  std::array<std::uint32_t, count::kBlockRows> cells;
  count::locate_cells(rows.columns, family, block, cells.data());
  for (std::size_t row = 0; row < block.size; ++row) totals[row] += logs_[cells[row]];
}

}  // namespace pgmkit::model
