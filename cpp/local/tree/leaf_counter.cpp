#include "local/tree/leaf_counter.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/random.hpp"

namespace pgmkit::local::tree {
namespace {

constexpr std::size_t kMaxLeafCounts = 1 << 22;
constexpr double kMaxTabulated = 1 << 16;

// At most `most` of them, ascending.
std::vector<std::uint32_t> states_to_test(std::span<const double> counts, std::size_t most) {
  std::vector<std::uint32_t> states;
  for (std::uint32_t state = 0; state < counts.size(); ++state) {
    if (counts[state] > 0) states.push_back(state);
  }
  if (states.size() < 2) return {};
  if (states.size() == 2) most = 1;
  if (states.size() > most) {
    std::stable_sort(states.begin(), states.end(),
                     [&](auto left, auto right) { return counts[left] > counts[right]; });
    // Of two states, the rarer has a slot in the packed rows.
    if (states.size() == 2) return {states[1]};
    states.resize(most);
    std::sort(states.begin(), states.end());
  }
  return states;
}

}  // namespace

double LeafCounts::weight() const { return std::accumulate(totals.begin(), totals.end(), 0.0); }

std::vector<double> LeafCounts::passing_of(std::size_t test) const {
  std::vector<double> counts(totals.size());
  for (std::size_t state = 0; state < counts.size(); ++state) {
    counts[state] = passing[state * test_count() + test];
  }
  return counts;
}

double LeafCounts::passing_weight(std::size_t test) const {
  double sum = 0;
  for (std::size_t cell = test, tests = test_count(); cell < passing.size(); cell += tests) {
    sum += passing[cell];
  }
  return sum;
}

void LeafCounts::subtract(const LeafCounts& part) {
  std::ranges::transform(totals, part.totals, totals.begin(), std::minus{});
  std::ranges::transform(passing, part.passing, passing.begin(), std::minus{});
}

LeafCounter::LeafCounter(const count::Table& table, bool pack, Worker worker)
    : table_(table), scratch_(pack ? worker.thread_count() : worker.index() + 1) {
  if (!pack) return;
  packed_.emplace(table, worker);
  if (!table.has_whole_counts()) return;
  for (double count = 0; count <= std::min(table.total_weight(), kMaxTabulated); ++count) {
    n_log_n_.push_back(n_log_n(count));
  }
  tabulated_ = static_cast<double>(n_log_n_.size());
}

std::vector<std::uint32_t> LeafCounter::weighty_rows() const {
  std::vector<std::uint32_t> rows(table_.rows());
  std::iota(rows.begin(), rows.end(), 0);
  if (!table_.has_whole_counts()) {
    std::erase_if(rows, [&](std::uint32_t row) { return table_.weights()[row] == 0; });
  }
  return rows;
}

std::span<const std::uint32_t> LeafCounter::shuffled_rows(Worker worker) const {
  const std::lock_guard lock(shuffling_);
  if (!shuffled_.empty()) return shuffled_;
  std::vector<std::pair<std::uint64_t, std::uint32_t>> hashed(table_.rows());
  for (std::uint32_t row = 0; row < hashed.size(); ++row) hashed[row].second = row;
  for (std::size_t column = 0; column < table_.column_count(); ++column) {
    worker.checkpoint();
    table_.column(column).visit([&](const auto* codes) {
      for (auto& [hash, row] : hashed) hash = scramble(hash + codes[row] + 1);
    });
  }
  std::ranges::sort(hashed);
  for (const auto& [hash, row] : hashed) shuffled_.push_back(row);
  return shuffled_;
}

TestList LeafCounter::list_tests(Node child, NodeSpan variables) const {
  TestList list{child, table_.column(child).states, {}, {}, {}, {}, 1};
  const std::size_t most =
      std::max<std::size_t>(kMaxLeafCounts / list.child_states / (variables.size() + 1), 1);
  for (const Node variable : variables) {
    if (variable == child) continue;
    const bool is_packed = packed_ && packed_->has(variable);
    const std::size_t first = list.size();
    bool has_slots = true;
    for (const std::uint32_t state : states_to_test(table_.state_counts(variable), most)) {
      const bool has_slot = is_packed && state != packed_->slots(variable).usual_state;
      list.tests.push_back({variable, state});
      list.slots.push_back(
          has_slot ? static_cast<std::uint32_t>(packed_->slots(variable).of_state(state)) : 0);
      has_slots &= has_slot;
    }
    if (has_slots) continue;
    std::vector<std::uint32_t> test_of_state(table_.column(variable).states, TestList::kNoTest);
    for (std::size_t test = first; test < list.size(); ++test) {
      test_of_state[list.tests[test].state] = static_cast<std::uint32_t>(test);
    }
    (is_packed ? list.subtracted : list.unpacked).push_back({variable, std::move(test_of_state)});
  }
  list.row_cost += static_cast<double>(list.unpacked.size());
  if (packed_) list.row_cost += 0.5 * static_cast<double>(packed_->units());
  return list;
}

void LeafCounter::count(const TestList& list, RowSpan rows, LeafCounts& counts,
                        Worker worker) const {
  Scratch& scratch = scratch_[worker.index()];
  counts.totals.assign(list.child_states, 0);
  counts.passing.assign(list.child_states * list.size(), 0);
  if (!packed_) {
    table_.column(list.child).visit([&](const auto* codes) {
      for (const std::uint32_t row : rows) {
        counts.totals[codes[row]] += table_.weights().empty() ? 1 : table_.weights()[row];
      }
    });
  } else if (table_.has_whole_counts()) {
    count_packed(list, rows, scratch.whole, counts, scratch);
  } else {
    count_packed(list, rows, scratch.real, counts, scratch);
  }
  count_unpacked(list, rows, counts);
}

// Fills one bucket for each state with rows numbered from `first`. Cursors 2s and 2s + 1 are the
// ends of bucket s, which has room for padding.
void LeafCounter::sort_by_state(const count::Column& child, std::size_t first, RowSpan rows,
                                Scratch& scratch) const {
  const bool is_binary = child.states == 2;
  scratch.cursors.assign(2 * child.states, 0);
  const std::size_t room = (is_binary ? 2 : 1) * rows.size() + child.states * kernels::kRowGroup;
  if (scratch.buckets.size() < room) scratch.buckets.resize(room);
  std::uint32_t* cursors = scratch.cursors.data();
  std::uint16_t* buckets = scratch.buckets.data();
  child.visit([&](const auto* codes) {
    if (is_binary) {
      // Writing each row to both buckets needs no branch and no first pass.
      const std::size_t second = rows.size() + kernels::kRowGroup;
      std::size_t zeros = 0, ones = second;
      for (const std::uint32_t row : rows) {
        const std::size_t code = codes[row];
        buckets[zeros] = buckets[ones] = static_cast<std::uint16_t>(row - first);
        zeros += 1 - code;
        ones += code;
      }
      cursors[1] = static_cast<std::uint32_t>(zeros);
      cursors[2] = static_cast<std::uint32_t>(second);
      cursors[3] = static_cast<std::uint32_t>(ones);
      return;
    }
    for (const std::uint32_t row : rows) ++cursors[2 * codes[row]];
    std::uint32_t start = 0;
    for (std::size_t state = 0; state < child.states; ++state) {
      const std::uint32_t size = cursors[2 * state];
      cursors[2 * state] = cursors[2 * state + 1] = start;
      start += size + static_cast<std::uint32_t>(kernels::kRowGroup);
    }
    for (const std::uint32_t row : rows) {
      buckets[cursors[2 * codes[row] + 1]++] = static_cast<std::uint16_t>(row - first);
    }
  });
}

template <class Count>
void LeafCounter::count_packed(const TestList& list, RowSpan rows, std::vector<Count>& by_slot,
                               LeafCounts& counts, Scratch& scratch) const {
  const std::size_t width = packed_->units() * kernels::kUnitSlots;
  by_slot.assign(list.child_states * width, 0);
  for (std::size_t block = 0; !rows.empty(); ++block) {
    const count::Table::Block range = table_.blocks()[block];
    const auto inside = static_cast<std::size_t>(
        std::lower_bound(rows.begin(), rows.end(), range.first + range.rows) - rows.begin());
    if (inside == 0) continue;
    sort_by_state(table_.column(list.child), range.first, rows.first(inside), scratch);
    rows = rows.subspan(inside);
    const double* weights = table_.weights().empty() ? nullptr : &table_.weights()[range.first];
    for (std::size_t state = 0; state < list.child_states; ++state) {
      std::uint16_t* bucket = &scratch.buckets[scratch.cursors[2 * state]];
      const std::size_t size = scratch.cursors[2 * state + 1] - scratch.cursors[2 * state];
      if (size == 0) continue;
      std::fill_n(bucket + size, kernels::kRowGroup, static_cast<std::uint16_t>(range.rows));
      table_.kernels().loops<Count>().add_rows(packed_->block(block), packed_->units(), bucket,
                                               size, weights, &by_slot[state * width]);
    }
  }
  for (std::size_t state = 0; state < list.child_states; ++state) {
    const Count* own = &by_slot[state * width];
    double* passing = counts.passing.data() + state * list.size();
    counts.totals[state] = own[0];
    for (std::size_t test = 0; test < list.size(); ++test) {
      passing[test] = list.slots[test] == 0 ? 0 : own[list.slots[test]];
    }
    for (const TestList::Tallied& column : list.subtracted) {
      const count::PackedRows::Slots& slots = packed_->slots(column.variable);
      Count rest = own[0];
      for (std::size_t other = 0; other + 1 < column.test_of_state.size(); ++other) {
        rest -= own[slots.first + other * slots.stride];
      }
      passing[column.test_of_state[slots.usual_state]] = rest;
    }
  }
}

void LeafCounter::count_unpacked(const TestList& list, RowSpan rows, LeafCounts& counts) const {
  const std::span<const double> weights = table_.weights();
  table_.column(list.child).visit([&](const auto* child) {
    for (const TestList::Tallied& column : list.unpacked) {
      table_.column(column.variable).visit([&](const auto* codes) {
        for (const std::uint32_t row : rows) {
          const std::uint32_t test = column.test_of_state[codes[row]];
          if (test == TestList::kNoTest) continue;
          counts.passing[child[row] * list.size() + test] += weights.empty() ? 1 : weights[row];
        }
      });
    }
  });
}

std::size_t LeafCounter::partition(StateTest test, RowSpan rows, Worker worker) const {
  std::vector<std::uint32_t>& buffer = scratch_[worker.index()].failing;
  if (buffer.size() < rows.size()) buffer.resize(rows.size());
  std::uint32_t* failing = buffer.data();
  std::size_t passed = 0, failed = 0;
  table_.column(test.variable).visit([&](const auto* codes) {
    for (const std::uint32_t row : rows) {
      const std::size_t passes = codes[row] == test.state;
      rows[passed] = failing[failed] = row;
      passed += passes;
      failed += 1 - passes;
    }
  });
  std::copy_n(failing, failed, rows.data() + passed);
  return passed;
}

double LeafCounter::log_likelihood(std::span<const double> counts) const {
  double sum = 0, total = 0;
  for (const double count : counts) {
    sum += n_log_n(count);
    total += count;
  }
  return sum - n_log_n(total);
}

// Pearson's chi-square bounds a gain from above and needs no logarithms, so it screens the tests.
std::span<const Gain> LeafCounter::gains(const LeafCounts& counts, double floor, double least,
                                         bool best_only, Worker worker) const {
  Scratch& scratch = scratch_[worker.index()];
  const std::size_t states = counts.totals.size(), tests = counts.test_count();
  const double total = counts.weight(), before = log_likelihood(counts.totals);
  scratch.gains.clear();
  if (-before <= floor) return {};
  scratch.weights.assign(tests, 0);
  scratch.squares.assign(tests, 0);
  double* __restrict weights = scratch.weights.data();
  double* __restrict squares = scratch.squares.data();
  for (std::size_t state = 0; state < states; ++state) {
    if (counts.totals[state] == 0) continue;
    const double* passing = counts.passing.data() + state * tests;
    const double inverse = total / counts.totals[state];
    for (std::size_t test = 0; test < tests; ++test) {
      weights[test] += passing[test];
      squares[test] += passing[test] * passing[test] * inverse;
    }
  }
  for (std::size_t test = 0; test < tests; ++test) {
    const double inside = weights[test], outside = total - inside;
    if ((squares[test] - inside * inside) * total <= floor * inside * outside) continue;
    if (std::min(inside, outside) <= 0 || std::min(inside, outside) < least) continue;
    double after = -(n_log_n(inside) + n_log_n(outside));
    for (std::size_t state = 0; state < states; ++state) {
      const double passing = counts.passing[state * tests + test];
      after += n_log_n(passing) + n_log_n(counts.totals[state] - passing);
    }
    if (after - before <= floor) continue;
    scratch.gains.push_back({static_cast<std::uint32_t>(test), after - before});
    if (best_only) floor = after - before;
  }
  return scratch.gains;
}

}  // namespace pgmkit::local::tree
