#include "learn/independence/table_test.hpp"

#include <algorithm>

namespace pgmkit::learn::independence {
namespace {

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
  if (counts_bits(question, worker)) {
    const auto strata = static_cast<std::size_t>(all_strata);
    scratch.tally.add_table({bits_->count(scratch.axes, worker).data(), strata,
                             question.y_varies ? y_states : 1, strata * y_states,
                             question.y_varies ? 1 : strata});
  } else {
    tally_rows(question, scratch, worker);
  }
  return scratch.tally.answer();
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
