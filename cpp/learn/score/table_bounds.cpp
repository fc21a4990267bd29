#include "learn/score/table_bounds.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "count/partition.hpp"

namespace pgmkit::learn::score {
namespace {

constexpr double kUnbounded = std::numeric_limits<double>::infinity();
// More columns than this tell nearly all rows apart, and then the best fit is zero anyway.
constexpr std::size_t kMaxColumnsToFit = 40;

double sum_n_log_n(std::span<const double> counts) {
  double sum = 0;
  for (const double count : counts) sum += count > 0 && count != 1 ? count * std::log(count) : 0;
  return sum;
}

double sum_n_log_n(const count::Table& table, const count::Partition& partition) {
  std::vector<double> counts;
  partition.tally(table, counts);
  return sum_n_log_n(counts);
}

// Sets sums[c] for the partition by all columns but c, for each c in [first, end). `outside` is the
// partition by the other columns. Halving shares most of the work.
void sum_without_each(const count::Table& table, const count::Partition& outside, Node first,
                      Node end, std::vector<double>& sums, Worker worker) {
  if (end - first == 1) {
    sums[first] = sum_n_log_n(table, outside);
    return;
  }
  const Node bounds[] = {first, (first + end) / 2, end};
  worker.for_each(2, [&](std::size_t half, Worker member) {
    count::Partition finer = outside;
    for (Node column = bounds[1 - half]; column < bounds[2 - half]; ++column) {
      member.checkpoint();
      finer.refine(finer, table.column(column));
    }
    sum_without_each(table, finer, bounds[half], bounds[half + 1], sums, member);
  });
}

}  // namespace

double TableBounds::by_occupied_cells(Node child, std::size_t occupied) const {
  if (!score_.has_fixed_prior() || !table_.has_whole_counts()) return kUnbounded;
  return -static_cast<double>(occupied) * std::log(table_.column(child).states) * (1 - 1e-9);
}

double TableBounds::max_useful_cells(Worker worker) {
  if (score_.penalty_per_parameter == 0) return kUnbounded;
  const double total = table_.total_weight();
  double most = 1;
  for (Node child = 0; child < table_.column_count(); ++child) {
    const double states = table_.column(child).states;
    if (states == 1) continue;
    const double plain_fit = sum_n_log_n(table_.state_counts(child)) - total * std::log(total);
    const double gain = best_fits(worker)[child] - plain_fit;
    most = std::max(most, states * (1 + gain / score_.penalty(1, states)));
  }
  return most;
}

const std::vector<double>& TableBounds::best_fits(Worker worker) {
  if (has_best_fits_) return best_fits_;
  const std::lock_guard lock(mutex_);
  if (has_best_fits_) return best_fits_;
  const auto columns = static_cast<Node>(table_.column_count());
  best_fits_.assign(columns, 0);
  if (columns <= kMaxColumnsToFit) {
    count::Partition partition;
    partition.assign(table_, {}, worker);
    sum_without_each(table_, partition, 0, columns, best_fits_, worker);
    for (Node column = 0; column < columns; ++column)
      partition.refine(partition, table_.column(column));
    const double with_all = sum_n_log_n(table_, partition);
    // Rounding up to a coarse grid covers rounding errors, which depend on the order of the rows.
    const double grid = std::ldexp(1.0, std::ilogb(table_.total_weight()) - 12);
    for (double& fit : best_fits_) fit = (std::round((with_all - fit) / grid) + 1) * grid;
  }
  has_best_fits_ = true;
  return best_fits_;
}

}  // namespace pgmkit::learn::score
