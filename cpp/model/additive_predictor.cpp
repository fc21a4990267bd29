#include "model/additive_predictor.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>

#include "math/sorted.hpp"

namespace pgmkit::model {

namespace {

double share_beyond(const double* knot, double value) {
  return std::min(1.0, std::max(0.0, (value - knot[0]) / (knot[1] - knot[0])));
}

// `Equations` is a constant if there is one equation, so that the loops then run over the rows.
template <class Equations>
void add_effect(const Effect& effect, const double* x, bool varies, std::size_t count,
                Equations equations, double* __restrict sums) {
  const auto& [knots, values] = effect;
  const auto add_to_rows = [&](std::size_t first, std::size_t end, auto value_of) {
    for (std::size_t row = first; row < end; ++row) {
      for (std::size_t at = 0; at < equations; ++at) sums[row * equations + at] += value_of(at);
    }
  };
  const auto add_level = [&](std::size_t first, std::size_t end) {
    const double* const level = &values[static_cast<std::uint32_t>(x[first]) * equations];
    add_to_rows(first, end, [&](std::size_t at) { return level[at]; });
  };
  const auto add_line = [&](std::size_t first, std::size_t end, Interpolation place) {
    const double* const left = &values[place.knot * equations];
    add_to_rows(first, end, [&](std::size_t at) {
      return left[at] + place.share * (left[equations + at] - left[at]);
    });
  };
  if (!varies) {
    knots.empty() ? add_level(0, count) : add_line(0, count, Interpolation(knots, x[0]));
  } else if (knots.empty()) {
    for (std::size_t row = 0; row < count; ++row) add_level(row, row + 1);
  } else {
    std::uint32_t found[kernels::kTreeRows];
    math::count_below(std::span(knots).subspan(1, knots.size() - 2), {x, count}, found);
    for (std::size_t row = 0; row < count; ++row)
      add_line(row, row + 1, {found[row], share_beyond(&knots[found[row]], x[row])});
  }
}

}  // namespace

Interpolation::Interpolation(const std::vector<double>& knots, double value) {
  knot = static_cast<std::uint32_t>(
      math::count_below(std::span(knots).subspan(1, knots.size() - 2), value));
  share = share_beyond(&knots[knot], value);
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

void AdditivePredictor::evaluate(const DistinctParents& parents, double* sums,
                                 double* scales) const {
  // A normal offset is taken to widen the logistic distribution by its own variance.
  const double widened = std::hypot(1, group_sd * std::numbers::sqrt3 / std::numbers::pi);
  const auto evaluate_for = [&](auto equations) {
    for (std::size_t row = 0; row < parents.size(); ++row) {
      const std::size_t group = parents.group(row);
      const bool is_known = group * equations < group_offsets.size();
      scales[row] = is_known ? 1 : widened;
      for (std::size_t at = 0; at < equations; ++at) {
        sums[row * equations + at] =
            intercepts[at] + (is_known ? group_offsets[group * equations + at] : 0);
      }
    }
    for (std::size_t parent = 0; parent < effects.size(); ++parent) {
      add_effect(effects[parent], parents.values(parent), parents.varies(parent), parents.size(),
                 equations, sums);
    }
  };
  intercepts.size() == 1 ? evaluate_for(std::integral_constant<std::size_t, 1>())
                         : evaluate_for(intercepts.size());
}

}  // namespace pgmkit::model
