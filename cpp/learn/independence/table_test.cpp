#include "learn/independence/table_test.hpp"

#include <algorithm>
#include <numbers>

namespace pgmkit::learn::independence {
namespace {

// The mean of G² over the tables with given margins is at most twice that of Pearson's statistic,
// which is n / (n - 1) for each degree of freedom. Of the smaller tables, two rows give the most.
constexpr double kMaxMeanPerDf = 4 * std::numbers::ln2;
constexpr double kRoundingOfLogP = 1e-3;

struct Bound {
  double statistic, df;
};

// Of a two-way table whose cells lie `step` apart. It needs no logarithms, since
// n ln(n / m) - n + m is at least 3 (n - m)² / (2 n + 4 m).
Bound least_g2(const double* counts, std::size_t x_states, std::size_t y_states, std::size_t step) {
  const auto of_shape = [=](auto height, auto width) -> Bound {
    double rows[BitCounter::kMaxStates], columns[BitCounter::kMaxStates], total = 0;
    const auto at = [=](std::size_t x, std::size_t y) { return counts[(x * width + y) * step]; };
    int x_seen = 0, y_seen = 0;
    for (std::size_t y = 0; y < width; ++y) columns[y] = 0;
    for (std::size_t x = 0; x < height; ++x) {
      rows[x] = 0;
      for (std::size_t y = 0; y < width; ++y) rows[x] += at(x, y), columns[y] += at(x, y);
      total += rows[x];
      x_seen += rows[x] > 0;
    }
    for (std::size_t y = 0; y < width; ++y) y_seen += columns[y] > 0;
    if (x_seen < 2 || y_seen < 2) return {0, 0};
    double sum = 0;
    for (std::size_t x = 0; x < height; ++x) {
      for (std::size_t y = 0; y < width; ++y) {
        const double n = at(x, y) * total, m = rows[x] * columns[y];  // both times the total
        sum += (n - m) * (n - m) / std::max(n + 2 * m, 1.0);
      }
    }
    return {3 * sum / total, static_cast<double>((x_seen - 1) * (y_seen - 1))};
  };
  constexpr std::integral_constant<std::size_t, 2> kTwo;
  return x_states == 2 && y_states == 2 ? of_shape(kTwo, kTwo) : of_shape(x_states, y_states);
}

// Calls visit(row, x, y) with the codes of each row.
template <class Visit>
void for_each_row(const Sample& sample, const Question& question, Visit visit) {
  sample.categories(question.x).visit([&](const auto* xs) {
    sample.categories(question.y).visit([&](const auto* ys) {
      for (std::size_t row = 0; row < sample.rows; ++row) visit(row, xs[row], ys[row]);
    });
  });
}

}  // namespace

TableTest::TableTest(const Sample& sample, TableStatistic kind, bool packs_rows, Worker worker)
    : sample_(sample), kind_(kind), scratch_(worker.thread_count()) {
  if (packs_rows) bits_.emplace(sample, worker);
}

bool TableTest::counts_bits(const Question& question, Worker worker) {
  NodeSet& axes = scratch_[worker.index()].axes;
  axes.assign(1, question.x);
  axes.insert(axes.end(), question.given.begin(), question.given.end());
  axes.insert(question.y_varies ? axes.end() : axes.begin() + 1, question.y);
  return bits_ && bits_->suits(axes);
}

Answer TableTest::ask(const Question& question, Worker worker) {
  Scratch& scratch = scratch_[worker.index()];
  const std::uint32_t y_states = sample_.categories(question.y).states;
  double all_strata = 1;
  for (const Node node : question.given) all_strata *= sample_.categories(node).states;
  scratch.tally.start(kind_, sample_.categories(question.x).states, y_states, all_strata);
  if (!counts_bits(question, worker)) {
    tally_rows(question, scratch, worker);
    return scratch.tally.answer();
  }
  const auto strata = static_cast<std::size_t>(all_strata);
  scratch.counts.assign(sample_.categories(question.x).states * y_states * strata, 0);
  const auto cells =
      bits_->partition(NodeSpan(scratch.axes).first(scratch.axes.size() - 1), worker);
  if (kind_ == TableStatistic::g2_calibrated && !question.y_varies && !question.given.empty() &&
      question.min_log_p > -HUGE_VAL) {
    if (const auto answer = count_until_clear(question, cells, scratch)) return *answer;
  } else {
    const Node last = scratch.axes.back();
    for (const BitCounter::Cell& cell : cells) {
      bits_->count(cell, last, &scratch.counts[cell.number * sample_.categories(last).states]);
    }
  }
  scratch.tally.add_table({scratch.counts.data(), strata, question.y_varies ? y_states : 1,
                           strata * y_states, question.y_varies ? 1 : strata});
  return scratch.tally.answer();
}

// Into the strata of all but the last given column, with the most dependent first.
void TableTest::rank_strata(const Question& question, std::span<const BitCounter::Cell> cells,
                            Scratch& scratch) const {
  const NodeSpan axes = NodeSpan(scratch.axes).first(scratch.axes.size() - 1);
  if (std::ranges::equal(axes, scratch.ranked_axes)) return;
  scratch.ranked_axes.assign(axes.begin(), axes.end());
  const std::size_t x_states = sample_.categories(question.x).states,
                    y_states = sample_.categories(question.y).states;
  const std::size_t size = scratch.counts.size() / sample_.categories(scratch.axes.back()).states;
  const std::size_t strata = size / (x_states * y_states);
  scratch.places.assign(size, kNoNode);
  scratch.sizes.assign(size, 0);
  scratch.rows = 0;
  for (std::uint32_t place = 0; place < cells.size(); ++place) {
    scratch.places[cells[place].number] = place;
    scratch.rows += scratch.sizes[cells[place].number] = static_cast<double>(cells[place].size);
  }
  scratch.ranked.clear();
  scratch.varying_df = 0;
  for (std::size_t stratum = 0; stratum < strata; ++stratum) {
    const auto [statistic, df] = least_g2(&scratch.sizes[stratum], x_states, y_states, strata);
    scratch.ranked.emplace_back(-statistic, stratum);
    scratch.varying_df += df;
  }
  std::ranges::sort(scratch.ranked);
}

// No stratum lowers G², so a few may show that the p-value is below what the caller cares about.
// Nearly all of PC's tests in a dense graph end so. Otherwise the table is counted in full.
std::optional<Answer> TableTest::count_until_clear(const Question& question,
                                                   std::span<const BitCounter::Cell> cells,
                                                   Scratch& scratch) const {
  rank_strata(question, cells, scratch);
  const Node last = scratch.axes.back();
  const std::size_t x_states = sample_.categories(question.x).states,
                    y_states = sample_.categories(question.y).states,
                    width = sample_.categories(last).states, strata = scratch.ranked.size();
  // A chi-square passes this with probability below exp(-t) (Laurent & Massart 2000).
  const double df = kMaxMeanPerDf * scratch.varying_df * static_cast<double>(width);
  const double t = kRoundingOfLogP - question.min_log_p;
  const double enough = df + 2 * std::sqrt(df * t) + 2 * t;
  double statistic = 0;
  for (const auto& [loss, stratum] : scratch.ranked) {
    for (std::size_t number = stratum; number < scratch.places.size(); number += strata) {
      if (const std::uint32_t place = scratch.places[number]; place != kNoNode) {
        bits_->count(cells[place], last, &scratch.counts[number * width]);
      }
    }
    for (std::size_t state = 0; state < width; ++state) {
      const double* counts = &scratch.counts[stratum * width + state];
      statistic += least_g2(counts, x_states, y_states, strata * width).statistic;
      if (statistic > enough) return Answer{0, df, -t, scratch.rows};
    }
  }
  return std::nullopt;
}

void TableTest::tally_rows(const Question& question, Scratch& scratch, Worker worker) const {
  worker.checkpoint();
  count::Partition& strata = scratch.strata;
  if (!scratch.given || !std::ranges::equal(*scratch.given, question.given)) {
    strata.assign(count::Table({}, sample_.rows, {}, *sample_.kernels, worker), {}, worker);
    for (const Node node : question.given) strata.refine(strata, sample_.categories(node));
    if (strata.cell_count() > sample_.rows / 4) strata.drop_empty_cells();
    scratch.given.emplace(question.given.begin(), question.given.end());
  }
  const std::size_t y_states = sample_.categories(question.y).states;
  const std::size_t block = sample_.categories(question.x).states * y_states;
  if (strata.cell_count() * block > std::min<std::size_t>(16 * sample_.rows + 4096, 1 << 22)) {
    return tally_sorted_rows(question, scratch, worker);
  }
  scratch.counts.assign(strata.cell_count() * block, 0);
  double* counts = scratch.counts.data();
  const std::uint32_t* stratum_of = strata.cell_of_row().data();
  for_each_row(sample_, question, [&](std::size_t row, std::size_t x, std::size_t y) {
    counts[stratum_of[row] * block + x * y_states + y] += sample_.weight(row);
  });
  scratch.tally.add_table({counts, strata.cell_count(), block, y_states, 1});
}

// For tables with far more cells than rows.
void TableTest::tally_sorted_rows(const Question& question, Scratch& scratch, Worker worker) const {
  std::vector<std::pair<std::uint64_t, double>> rows;
  const std::uint32_t* stratum_of = scratch.strata.cell_of_row().data();
  for_each_row(sample_, question, [&](std::size_t row, std::uint64_t x, std::uint64_t y) {
    const std::uint64_t cell = std::uint64_t{stratum_of[row]} << 32 | x << 16 | y;
    if (sample_.weight(row) > 0) rows.emplace_back(cell, sample_.weight(row));
  });
  std::ranges::sort(rows);
  worker.checkpoint();
  for (auto row = rows.begin(); row != rows.end();) {
    const std::uint64_t cell = row->first;
    double count = 0;
    for (; row != rows.end() && row->first == cell; ++row) count += row->second;
    scratch.tally.add_cell(cell >> 16 & 0xffff, cell & 0xffff, count);
    if (row == rows.end() || row->first >> 32 != cell >> 32) scratch.tally.end_stratum();
  }
}

}  // namespace pgmkit::learn::independence
