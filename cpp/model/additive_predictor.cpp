#include "model/additive_predictor.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "math/sorted.hpp"

namespace pgmkit::model {

void read_as_reals(const Rows& rows, std::size_t column, count::RowBlock block, double* values) {
  const auto copy = [&](const auto* cells) {
    std::copy_n(cells + block.first, block.size, values);
  };
  if (rows.columns[column].states > 0) return rows.columns[column].visit(copy);
  copy(static_cast<const double*>(rows.columns[column].codes));
}

Interpolation::Interpolation(const std::vector<double>& knots, double value) {
  knot = static_cast<std::uint32_t>(
      math::count_below(std::span(knots).subspan(1, knots.size() - 2), value));
  share = std::min(1.0, std::max(0.0, (value - knots[knot]) / (knots[knot + 1] - knots[knot])));
}

void AdditivePredictor::check() const {
  const std::size_t equations = intercepts.size();
  bool is_valid = equations > 0 && effects.size() == parent_states.size() &&
                  group_offsets.size() % equations == 0 && group_sd >= 0;
  for (std::size_t parent = 0; is_valid && parent < effects.size(); ++parent) {
    const auto& [knots, values] = effects[parent];
    const std::size_t levels = knots.empty() ? parent_states[parent] : knots.size();
    is_valid = levels > 0 && knots.size() != 1 && values.size() == levels * equations &&
               std::ranges::adjacent_find(knots, std::greater_equal()) == knots.end();
  }
  if (!is_valid) throw std::invalid_argument("the effects do not match the parents");
}

bool AdditivePredictor::fits(const Rows& rows, const count::Axes& family) const {
  const auto states_of = [&](std::size_t column) { return rows.columns[column].states; };
  return std::ranges::equal(std::span(family).first(family.size() - 1), parent_states, {},
                            states_of);
}

void AdditivePredictor::evaluate(const Rows& rows, const count::Axes& family, count::RowBlock block,
                                 double* features, double* sums, double* scales) const {
  const std::size_t equations = intercepts.size();
  // A normal offset is taken to widen the logistic distribution by its own variance.
  const double widened = std::hypot(1, group_sd * std::numbers::sqrt3 / std::numbers::pi);
  for (std::size_t row = 0; row < block.size; ++row) {
    const std::size_t group = rows.groups ? rows.groups[block.first + row] : kNewGroup;
    const bool is_known = group * equations < group_offsets.size();
    scales[row] = is_known ? 1 : widened;
    for (std::size_t at = 0; at < equations; ++at) {
      sums[row * equations + at] =
          intercepts[at] + (is_known ? group_offsets[group * equations + at] : 0);
    }
  }
  for (std::size_t parent = 0; parent < effects.size(); ++parent) {
    double* const x = features + parent * kernels::kTreeRows;
    read_as_reals(rows, family[parent], block, x);
    const auto& [knots, values] = effects[parent];
    Interpolation place(0, 0);
    for (std::size_t row = 0; row < block.size; ++row) {
      double* const own = sums + row * equations;
      if (knots.empty()) {
        const double* const level = &values[static_cast<std::size_t>(x[row]) * equations];
        for (std::size_t at = 0; at < equations; ++at) own[at] += level[at];
        continue;
      }
      // In inference most parents are the same in every row.
      if (row == 0 || x[row] != x[row - 1]) place = Interpolation(knots, x[row]);
      const double* const left = &values[place.knot * equations];
      for (std::size_t at = 0; at < equations; ++at) {
        own[at] += left[at] + place.share * (left[equations + at] - left[at]);
      }
    }
  }
}

}  // namespace pgmkit::model
