#include "model/predictor.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace pgmkit::model {

Predictor::Predictor(std::vector<std::uint32_t> parent_states, std::vector<double> coefficients,
                     bool split, double group_sd, std::vector<double> group_offsets)
    : parent_states_(std::move(parent_states)),
      coefficients_(std::move(coefficients)),
      split_(split),
      group_sd_(group_sd),
      group_offsets_(std::move(group_offsets)) {
  double configurations = 1;
  for (const std::uint32_t states : parent_states_) {
    terms_ += states == 0 ? 1 : (split_ ? 0 : states - 1);
    configurations *= std::max(states, 1U);
  }
  if (coefficients_.size() % terms_ != 0 ||
      (split_ && configurations != static_cast<double>(equations()))) {
    throw std::invalid_argument("the coefficients do not match the parents");
  }
}

bool Predictor::fits(const Rows& rows, const count::Axes& family) const {
  return std::ranges::equal(std::span(family).first(family.size() - 1), parent_states_, {},
                            [&](std::size_t parent) { return rows.columns[parent].states; });
}

void Predictor::evaluate(const Rows& rows, const count::Axes& family, count::RowBlock block,
                         std::size_t equation, BlockReals& sums) const {
  const double* next = &coefficients_[equation * terms_];
  std::fill_n(sums.begin(), block.size, *next++);
  std::array<double, 16> few;  // blocks of missing values are short, and an allocation would show
  std::vector<double> many;
  for (std::size_t parent = 0; parent < parent_states_.size(); ++parent) {
    if (parent_states_[parent] == 0) {
      const double slope = *next++;
      const double* const numbers = rows.numbers(family[parent], block);
      for (std::size_t row = 0; row < block.size; ++row) sums[row] += slope * numbers[row];
      continue;
    }
    if (parent_states_[parent] > few.size()) many.resize(parent_states_[parent]);
    double* const effects = parent_states_[parent] > few.size() ? many.data() : few.data();
    effects[0] = 0;
    std::copy_n(next, parent_states_[parent] - 1, effects + 1);
    next += parent_states_[parent] - 1;
    rows.columns[family[parent]].visit([&](const auto* codes) {
      for (std::size_t row = 0; row < block.size; ++row) {
        sums[row] += effects[codes[block.first + row]];
      }
    });
  }
}

void Predictor::evaluate_split(const Rows& rows, const count::Axes& family, count::RowBlock block,
                               std::uint32_t* chosen, BlockReals& sums) const {
  count::Axes categorical, numeric;
  for (std::size_t parent = 0; parent < parent_states_.size(); ++parent) {
    (parent_states_[parent] == 0 ? numeric : categorical).push_back(family[parent]);
  }
  count::locate_cells(rows.columns, categorical, block, chosen);
  for (std::size_t row = 0; row < block.size; ++row)
    sums[row] = coefficients_[chosen[row] * terms_];
  for (std::size_t term = 1; term < terms_; ++term) {
    const double* const numbers = rows.numbers(numeric[term - 1], block);
    for (std::size_t row = 0; row < block.size; ++row) {
      sums[row] += coefficients_[chosen[row] * terms_ + term] * numbers[row];
    }
  }
}

}  // namespace pgmkit::model
