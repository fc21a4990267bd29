#include "learn/nodes/cells.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "math/sorted.hpp"

namespace pgmkit::learn::nodes {
namespace {

// Halves and quarters, as in the mean of a few ratings, and then up to six decimals.
constexpr double kStepsPerUnit[] = {1, 2, 4, 10, 1e2, 1e3, 1e4, 1e5, 1e6};
// Half steps must stay exact in a double.
constexpr double kMaxPosition = 0x1p50;
// Beyond this, a float could hold a rounded number by chance.
constexpr double kMaxFloatPosition = 0x1p18;
// Each point mass costs a parameter and time, so only the commonest are kept.
constexpr std::size_t kMaxPointMasses = 100;
constexpr double kMaxCells = 100;  // besides those
constexpr double kMinMassRows = 4;
// A value with this share of the rows is a point mass whatever its neighbours are.
constexpr double kCommonShare = 0.02;
// A value is compared with so many on either side.
constexpr std::size_t kNeighbours = 3;
// A range so many times as long as the usual one between values counts as empty.
constexpr double kMaxSpacings = 4;
// A density is fitted as the probability of this share of its cell.
constexpr double kNarrow = 1e-6;
// The rows' worth of probability that all empty ranges share: Jeffreys' pseudo-count.
constexpr double kUnseenRows = 0.5;

// Weights may stand for rows that were merged. That is taken to be so of a value with so many times
// the usual weight, and of all rounded values if the usual weight is at least two.
constexpr double kMergedWeight = 20;

void count_merged_rows(Distinct& distinct, bool is_rounded) {
  const double usual = distinct.total_weight / static_cast<double>(distinct.of_row.size());
  for (std::size_t index = 0; index < distinct.size(); ++index) {
    const double weight = distinct.weights[index];
    double& rows = distinct.rows[index];
    if (is_rounded && usual >= 2) rows = weight;
    if (weight >= kMergedWeight * usual) rows = std::max(rows, weight / usual);
  }
}

double total_rows(const Distinct& distinct) {
  return std::accumulate(distinct.rows.begin(), distinct.rows.end(), 0.0);
}

double steps_per_unit(std::span<const double> values) {
  for (const double steps : kStepsPerUnit) {
    const auto is_on_step = [&](double value) {
      const double rounded = std::nearbyint(value * steps) / steps, size = std::abs(value * steps);
      const bool was_float = size < kMaxFloatPosition && static_cast<float>(rounded) == value;
      return size < kMaxPosition && (rounded == value || was_float);
    };
    if (std::ranges::all_of(values, is_on_step)) return steps;
  }
  return 0;
}

// The values at which a parent's state changes for good, as when it is a banding of the child.
// With a cell to itself on either side of one, h can rise there enough to keep the states apart.
std::vector<bool> find_breaks(const Sample& sample, const Distinct& distinct) {
  constexpr std::size_t kMaxBands = 12;
  std::vector<bool> is_break(distinct.size());
  for (const Variable& parent : sample.parents) {
    if (parent.states == 0 || parent.states > kMaxBands) continue;
    std::vector<std::pair<std::uint32_t, std::uint32_t>> ranges(parent.states, {UINT32_MAX, 0});
    for (std::size_t row = 0; row < sample.size(); ++row) {
      auto& [first, last] = ranges[static_cast<std::size_t>(parent.values[row])];
      first = std::min(first, distinct.of_row[row]), last = std::max(last, distinct.of_row[row]);
    }
    std::ranges::sort(ranges);
    std::uint32_t reached = ranges[0].second;
    for (const auto& [first, last] : std::span(ranges).subspan(1)) {
      if (first > reached && first < distinct.size()) is_break[first] = true;
      reached = std::max(reached, last);
    }
  }
  return is_break;
}

}  // namespace

Cells::Cells(const Sample& sample) {
  const Variable& column = sample.child;
  Distinct distinct(column.values, sample.weights);
  shape_.steps_per_unit = steps_per_unit(distinct.values);
  count_merged_rows(distinct, shape_.steps_per_unit > 0);
  row_weight_ = distinct.total_weight / total_rows(distinct);
  find_bounds(column, distinct);
  for (double& value : distinct.values) value = shape_.position(value);
  const std::vector<bool> is_break = find_breaks(sample, distinct);
  std::vector<bool> is_mass = find_point_masses(distinct, column.states > 0);
  for (std::size_t index = 1; index < distinct.size(); ++index) {
    if (is_break[index]) is_mass[index - 1] = is_mass[index] = true;
  }
  const auto cell_of = cut(distinct, is_mass);
  for (std::size_t index = 0; index < distinct.size(); ++index) {
    cells_[cell_of[index]].follows_break |= is_break[index];
  }

  const double half = shape_.half_step();
  std::vector<Observation> covered;
  outcome_.cell_weights.resize(cells_.size());
  for (std::size_t index = 0; index < distinct.size(); ++index) {
    const Cell& cell = cells_[cell_of[index]];
    const double length = cell.high - cell.low, offset = distinct.values[index] - half - cell.low;
    covered.push_back(cell.is_single ? Observation{cell_of[index], 0, 1}
                      : half > 0     ? Observation{cell_of[index], offset / length, 1 / length}
                                     : Observation{cell_of[index], offset / length, kNarrow});
    if (half > 0) log_jacobian_ += distinct.weights[index] * std::log(shape_.steps_per_unit);
    if (half == 0 && !cell.is_single) {
      log_jacobian_ -= distinct.weights[index] * std::log(kNarrow * length);
    }
    outcome_.cell_weights[cell_of[index]] += distinct.weights[index];
  }
  for (const std::uint32_t index : distinct.of_row) outcome_.rows.push_back(covered[index]);
  outcome_.is_censored_below = cells_.front().is_single;
  outcome_.is_censored_above = cells_.back().is_single;
}

// A column without negative values stays so, and so does one that fills 0 to 1 or 0 to 100.
void Cells::find_bounds(const Variable& column, const Distinct& distinct) {
  const double least = distinct.values.front(), most = distinct.values.back();
  const auto set_upper = [&](double bound) {
    shape_.upper_bound = shape_.position(bound) + shape_.half_step();
  };
  if (most <= 0 && column.states == 0 && least < 0) set_upper(0);
  if (least < 0) return;
  shape_.lower_bound = 0 - shape_.half_step();
  if (column.states > 0) return set_upper(column.states - 1);
  if (most > 0.5 && most <= 1 && shape_.steps_per_unit != 1) set_upper(1);
  if (most > 95 && most <= 100) set_upper(100);
}

std::vector<bool> Cells::find_point_masses(const Distinct& distinct, bool is_ordinal) const {
  const double half = shape_.half_step(), rows = total_rows(distinct);
  const std::size_t last = distinct.size() - 1;
  std::vector<std::size_t> found;
  for (std::size_t index = 0; index <= last; ++index) {
    const double count = distinct.rows[index];
    if (count < kMinMassRows && !is_ordinal) continue;
    const std::size_t from = index - std::min(index, kNeighbours);
    const std::size_t to = std::min(last, index + kNeighbours);
    const double others = std::accumulate(&distinct.rows[from], &distinct.rows[to] + 1, -count);
    const double expected =
        half > 0 && last > 0 ? others / (distinct.values[to] - distinct.values[from]) : 0;
    // Three standard deviations of a Poisson count, and a margin for its skew.
    const bool is_heap = count > expected + 3 * std::sqrt(expected) + 2;
    if (is_ordinal || is_heap || count >= kCommonShare * rows) found.push_back(index);
  }
  std::ranges::stable_sort(found, std::greater(), [&](auto index) { return distinct.rows[index]; });
  std::vector<bool> is_mass(distinct.size());
  for (std::size_t rank = 0; rank < std::min(found.size(), kMaxPointMasses); ++rank) {
    is_mass[found[rank]] = true;
  }
  if (distinct.values.front() - half == shape_.lower_bound) is_mass.front() = true;
  if (distinct.values.back() + half == shape_.upper_bound) is_mass.back() = true;
  return is_mass;
}

std::vector<std::uint32_t> Cells::cut(const Distinct& distinct, const std::vector<bool>& is_mass) {
  const double half = shape_.half_step(), rows = total_rows(distinct);
  const std::vector<double>& values = distinct.values;
  const std::size_t size = values.size();
  std::vector<bool> starts_cell(size);
  // Rice's rule for the bins of a histogram.
  for (const auto index : distinct.spread_out(
           2 + static_cast<std::size_t>(std::min(2 * std::cbrt(rows), kMaxCells)))) {
    if (index + 1 < size) starts_cell[index] = true;
  }
  for (std::size_t index = kNeighbours + 1; index + kNeighbours < size; ++index) {
    const double across = values[index] - values[index - 1];
    const double around = values[index + kNeighbours] - values[index - 1 - kNeighbours] - across;
    if (across > kMaxSpacings * around) starts_cell[index] = true;
  }
  std::vector<std::uint32_t> cell_of(size);
  for (std::size_t first = 0, end = 1; first < size; first = end++) {
    while (!is_mass[first] && end < size && !is_mass[end] && !starts_cell[end]) ++end;
    // A cell reaches to a point mass, or halfway to another value, unless that is unusually far.
    const double spacing = (values[end - 1] - values[first]) / static_cast<double>(end - 1 - first);
    const double reach = end - first > 2 ? kMaxSpacings * spacing : model::kUnbounded;
    const auto border = [&](std::size_t own, std::size_t other, double side) {
      if (other >= size || is_mass[own]) return values[own] + side * half;
      const double limit =
          is_mass[other] ? values[other] - side * half : values[own] / 2 + values[other] / 2;
      const double place =
          std::abs(limit - values[own]) > reach ? values[own] + side * spacing / 2 : limit;
      return half > 0 ? std::ceil(place) - half : place;
    };
    Cell cell{border(first, first - 1, -1), border(end - 1, end, 1), false};
    cell.is_single = cell.high - cell.low == 2 * half;
    std::fill(&cell_of[first], &cell_of[end - 1] + 1, static_cast<std::uint32_t>(cells_.size()));
    cells_.push_back(cell);
  }
  return cell_of;
}

model::Transformation Cells::transformation(std::vector<double> thresholds,
                                            std::span<const double> locations) const {
  const std::size_t count = cells_.size();
  const auto rows_in = [&](std::size_t cell) { return outcome_.cell_weights[cell] / row_weight_; };
  // A censored cell ends where about half a row's worth of it is left for the tail.
  for (const bool is_upper : {false, true}) {
    if (!(is_upper ? outcome_.is_censored_above : outcome_.is_censored_below)) continue;
    const std::size_t cell = is_upper ? count - 1 : 0;
    const double side = is_upper ? 1 : -1;
    double furthest = side * thresholds[is_upper ? count - 1 : 1];
    for (std::size_t row = 0; row < locations.size(); ++row) {
      if (outcome_.rows[row].cell == cell) furthest = std::max(furthest, side * locations[row]);
    }
    thresholds[is_upper ? count : 0] = side * (furthest + std::log1p(rows_in(cell) / kUnseenRows));
  }

  model::Transformation h = shape_;
  double empty = 0;
  for (std::size_t cell = 1; cell < count; ++cell)
    empty += cells_[cell - 1].high < cells_[cell].low;
  const auto rise_per_row = [&](std::size_t cell) {
    return (thresholds[cell + 1] - thresholds[cell]) / (rows_in(cell) + 1);
  };
  h.knots = {cells_[0].low}, h.thresholds = {thresholds[0]};
  for (std::size_t cell = 0; cell < count; ++cell) {
    h.knots.push_back(cells_[cell].high);
    h.thresholds.push_back(thresholds[cell + 1]);
    if (cell + 1 == count || cells_[cell].high == cells_[cell + 1].low) continue;
    const double rise = kUnseenRows / empty * std::min(rise_per_row(cell), rise_per_row(cell + 1));
    h.thresholds.back() -= rise / 2;
    h.knots.push_back(cells_[cell + 1].low);
    h.thresholds.push_back(thresholds[cell + 1] + rise / 2);
  }
  return h;
}

std::vector<double> Cells::class_edges(const model::Transformation& h, std::size_t count) const {
  const std::vector<double>& weights = outcome_.cell_weights;
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  // The lightest pair of neighbouring classes is merged until few enough are left.
  std::vector<std::size_t> lasts(cells_.size());
  std::iota(lasts.begin(), lasts.end(), 0);
  std::vector<double> sums = weights;
  while (lasts.size() > count) {
    std::size_t best = 0;
    double least = model::kUnbounded;
    for (std::size_t at = 0; at + 1 < sums.size(); ++at) {
      const double cost = sums[at] + sums[at + 1] + total * cells_[lasts[at] + 1].follows_break;
      if (cost < least) least = cost, best = at;
    }
    sums[best + 1] += sums[best];
    sums.erase(sums.begin() + static_cast<std::ptrdiff_t>(best));
    lasts.erase(lasts.begin() + static_cast<std::ptrdiff_t>(best));
  }
  std::vector<double> edges;
  for (const std::size_t last : std::span(lasts).first(lasts.size() - 1)) {
    const Cell& cell = cells_[last];
    edges.push_back(h.thresholds[math::count_below(h.knots, cell.high) + (cell.low == cell.high)]);
  }
  return edges;
}

}  // namespace pgmkit::learn::nodes
