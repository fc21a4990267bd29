#include "learn/independence/screen.hpp"

#include <algorithm>
#include <cmath>

#include "count/merge_rows.hpp"

namespace pgmkit::learn::independence {
namespace {

count::Table table_of(const Sample& sample, Worker worker) {
  std::vector<count::Column> columns;
  for (const Variable& variable : sample.variables) columns.push_back(variable.column.categories);
  return count::merge_rows(
      count::Table(columns, sample.rows, sample.weights, *sample.kernels, worker), worker);
}

// Pearson's chi-square of the target with each slot's state against the column's other states, and
// its mean under independence.
struct Sums {
  std::vector<float> statistic, mean, squares;

  explicit Sums(std::size_t slots) : statistic(slots), mean(slots), squares(slots) {}

  // Counts fit 31 bits, and signed ones convert faster.
  static float real(std::uint32_t count) { return static_cast<float>(static_cast<int>(count)); }

  void add_stratum(const std::uint32_t* totals, std::span<const std::uint32_t* const> parts) {
    const std::size_t slots = statistic.size();
    const float rows = real(totals[0]);
    std::ranges::fill(squares, 0);
    for (const std::uint32_t* counts : parts) {
      const float share = real(counts[0]) / rows, inverse = 1 / share;
      for (std::size_t slot = 0; slot < slots; ++slot) {
        const float excess = real(counts[slot]) - share * real(totals[slot]);
        squares[slot] += excess * excess * inverse;
      }
    }
    const float df = static_cast<float>(parts.size() - 1) * rows / (rows - 1);
    for (std::size_t slot = 0; slot < slots; ++slot) {
      const std::uint32_t with = totals[slot], without = totals[0] - with;
      const float varies = real((with != 0) & (without != 0));
      statistic[slot] +=
          varies * squares[slot] * rows / (real(with) * real(without) + (1 - varies));
      mean[slot] += varies * df;
    }
  }
};

// The cube root of a chi-square is nearly normal (Wilson & Hilferty 1931).
float deviations(float statistic, float df) {
  const float variance = 2 / (9 * df);
  return df == 0 ? -HUGE_VALF : (std::cbrt(statistic / df) - 1 + variance) / std::sqrt(variance);
}

}  // namespace

Screen::Screen(const Sample& sample, Worker worker) : table_(table_of(sample, worker)) {
  if (table_.has_whole_counts()) counter_.emplace(table_, worker);
}

std::vector<float> Screen::promise(Node target, NodeSpan given, Worker worker) {
  const auto* family = counter_ ? counter_->count(target, given, worker) : nullptr;
  if (family == nullptr) return {};
  const count::PackedRows& packed = counter_->packed();
  const std::uint32_t states = table_.column(target).states;
  Sums sums(packed.slot_count());
  std::vector<const std::uint32_t*> parts;
  for (std::size_t stratum = 0; stratum < family->parents.cell_count(); ++stratum) {
    parts.clear();
    for (std::size_t cell = stratum * states; cell < (stratum + 1) * states; ++cell) {
      if (family->joint.is_occupied(cell)) parts.push_back(family->joint[cell]);
    }
    if (parts.size() > 1) sums.add_stratum(family->parents[stratum], parts);
  }
  std::vector<float> result(table_.column_count(), HUGE_VALF);
  for (const count::PackedRows::Group& group : packed.groups()) {
    for (const Node column : group.columns) {
      const count::PackedRows::Slots& slots = packed.slots(column);
      float statistic = 0, mean = 0;
      for (std::size_t unusual = 0; unusual + 1 < group.states; ++unusual) {
        statistic += sums.statistic[slots.first + unusual * slots.stride];
        mean += sums.mean[slots.first + unusual * slots.stride];
      }
      result[column] = deviations(statistic, mean);
    }
  }
  return result;
}

}  // namespace pgmkit::learn::independence
