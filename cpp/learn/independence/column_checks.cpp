#include "learn/independence/column_checks.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace pgmkit::learn::independence {
namespace {

double value_at(const count::MixedColumn& column, std::size_t row) {
  if (column.is_numeric()) return column.values[row];
  return column.categories.visit([&](const auto* codes) -> double { return codes[row]; });
}

}  // namespace

bool has_one_value_in_each(const basis::Levels& groups, const Variable& variable,
                           const count::RowSet& rows) {
  std::vector<double> seen(groups.count, NAN);
  for (std::size_t index = 0; index < rows.size; ++index) {
    const std::size_t row = rows.row(index);
    if (variable.is_missing(row)) continue;
    double& known = seen[groups.of(row)];
    if (std::isnan(known)) known = value_at(variable.column, row);
    if (known != value_at(variable.column, row)) return false;
  }
  return true;
}

double rough_share(const basis::Column& column, const Variable& variable,
                   const count::RowSet& rows) {
  if (!variable.has_missing && !column.has_many_states) return 0;
  double all = 0, rough = 0;
  for (std::size_t index = 0; index < rows.size; ++index) {
    const std::size_t row = rows.row(index);
    // The last contrast sets one state against all rarer ones.
    const auto is_pooled = [&] {
      const auto state = static_cast<std::size_t>(value_at(variable.column, row));
      return column.table[(column.size() - 1) * column.source.categories.states + state] < 0;
    };
    all += rows.weight(index);
    if (variable.is_missing(row) || (column.has_many_states && is_pooled()))
      rough += rows.weight(index);
  }
  return rough / all;
}

std::shared_ptr<void> fill_in(basis::Column& column, const Variable& variable, std::size_t rows) {
  const auto first = std::span(column.table).first(column.table.size() / column.size());
  const auto middle =
      std::ranges::min_element(first, {}, [](double value) { return std::abs(value); }) -
      first.begin();
  const auto copy = [&]<class Item>(const Item* items, Item usual) {
    const std::shared_ptr<Item[]> filled(new Item[rows]);
    for (std::size_t row = 0; row < rows; ++row) {
      filled[row] = variable.is_missing(row) ? usual : items[row];
    }
    return std::shared_ptr<void>(filled, filled.get());
  };
  count::MixedColumn& source = column.source;
  const std::shared_ptr<void> owner =
      source.is_numeric() ? copy(source.values, column.knots[middle] / column.unit)
                          : source.categories.visit([&]<class Code>(const Code* codes) {
                              return copy(codes, static_cast<Code>(middle));
                            });
  if (source.is_numeric()) {
    source.values = static_cast<const double*>(owner.get());
  } else {
    source.categories.codes = owner.get();
  }
  return owner;
}

bool is_cut_from(const count::MixedColumn& label, const count::MixedColumn& number,
                 const count::RowSet& rows) {
  constexpr std::size_t kMaxRanges = 20;
  if (label.is_numeric() || !number.is_numeric() || label.categories.states > kMaxRanges) {
    return false;
  }
  std::array<std::pair<double, double>, kMaxRanges> ranges;
  ranges.fill({HUGE_VAL, -HUGE_VAL});
  for (std::size_t index = 0; index < rows.size; ++index) {
    const auto state = static_cast<std::size_t>(value_at(label, rows.row(index)));
    const double value = number.values[rows.row(index)];
    auto& [low, high] = ranges[state];
    if (low <= value && value <= high) continue;
    low = std::min(low, value);
    high = std::max(high, value);
    for (std::size_t other = 0; other < label.categories.states; ++other) {
      if (other != state && ranges[other].first <= high && low <= ranges[other].second)
        return false;
    }
  }
  return true;
}

}  // namespace pgmkit::learn::independence
