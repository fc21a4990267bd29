// The walk decides column by column whether it is in the set. Rows that agree on the chosen
// columns and on all undecided ones can be merged, so most sets are counted from few entries.
#include "count/subset_walk.hpp"

#include <algorithm>
#include <bit>
#include <map>
#include <vector>

#include "count/partition.hpp"

namespace pgmkit::count {
namespace {

// The distinct values of the columns from one onwards, numbered.
struct Tails {
  struct Step {
    std::uint32_t state, rest;  // in the first of those columns, and the tail after it
  };
  Node column;
  std::uint32_t states, rest_count;
  std::vector<Step> steps;
};

template <class Count>
struct Rows {
  struct Entry {
    std::uint32_t cell, tail;
    Count weight;
  };
  std::vector<Entry> entries;
  std::size_t size = 0, cell_count = 1;

  std::span<Entry> used() { return {entries.data(), size}; }
};

struct Set {
  ColumnMask mask = 0;
  double cells = 1;
};

template <class Count>
class Walker {
 public:
  Walker(const std::vector<Tails>& tails, SetLimits limits, const SetVisitor<Count>& visit,
         Worker worker)
      : tails_(tails), limits_(limits), visit_(visit), worker_(worker), levels_(tails.size() + 2) {}

  // Walks the sets whose first `decided` columns are chosen as the bits of `pattern` say.
  void walk_from(const Rows<Count>& all, std::size_t pattern, std::size_t decided) {
    Set set;
    for (std::size_t depth = 0; depth < decided; ++depth) {
      if (!(pattern >> depth & 1)) continue;
      if (!has_room(set, depth)) return;
      set = with(set, depth);
    }
    levels_[0] = all;
    for (std::size_t depth = 0; depth < decided; ++depth) {
      if (pattern >> depth & 1) {
        tally(levels_[0], depth);
        include(levels_[0], depth, levels_[0]);
        if (pattern >> depth == 1) visit_(set.mask, set.cells, occupied_, worker_);
      } else {
        exclude(levels_[0], depth);
      }
    }
    walk(set, decided, 0);
  }

 private:
  Set with(Set set, std::size_t depth) const {
    return {set.mask | ColumnMask{1} << tails_[depth].column, set.cells * tails_[depth].states};
  }

  // Columns come in ascending number of states, so if one does not fit, no later one does.
  bool has_room(Set set, std::size_t depth) const {
    return depth < tails_.size() && with(set, depth).cells <= limits_.cells &&
           static_cast<std::size_t>(std::popcount(set.mask)) < limits_.columns;
  }

  void walk(Set set, std::size_t depth, std::size_t level) {
    Rows<Count>& rows = levels_[level];
    for (; has_room(set, depth); ++depth) {
      worker_.checkpoint();
      const Set larger = with(set, depth);
      tally(rows, depth);
      visit_(larger.mask, larger.cells, occupied_, worker_);
      if (has_room(larger, depth + 1)) {
        include(rows, depth, levels_[level + 1]);
        walk(larger, depth + 1, level + 1);
      }
      if (has_room(set, depth + 1)) exclude(rows, depth);
    }
  }

  // Counts the cells split by the column, into occupied_, and numbers those in new_cell_.
  void tally(Rows<Count>& rows, std::size_t depth) {
    const Tails::Step* steps = tails_[depth].steps.data();
    const std::size_t states = tails_[depth].states, range = rows.cell_count * states;
    sums_.assign(range, 0);
    for (const auto& [cell, tail, weight] : rows.used())
      sums_[cell * states + steps[tail].state] += weight;
    new_cell_.resize(std::max(new_cell_.size(), range));
    std::uint32_t used = 0;
    for (std::size_t key = 0; key < range; ++key) {
      const Count sum = sums_[key];
      new_cell_[key] = used;
      sums_[used] = sum;
      used += sum > 0;
    }
    occupied_ = {sums_.data(), used};
  }

  // Follows a tally of the same rows and column.
  void include(Rows<Count>& rows, std::size_t depth, Rows<Count>& refined) const {
    const Tails::Step* steps = tails_[depth].steps.data();
    const std::size_t states = tails_[depth].states;
    refined.entries.resize(std::max(refined.entries.size(), rows.size + 1));
    auto* next = refined.entries.data();
    for (const auto [cell, tail, weight] : rows.used()) {
      *next++ = {new_cell_[cell * states + steps[tail].state], steps[tail].rest, weight};
    }
    refined.size = rows.size;
    refined.cell_count = occupied_.size();
  }

  void exclude(Rows<Count>& rows, std::size_t depth) {
    const Tails::Step* steps = tails_[depth].steps.data();
    const std::uint32_t rests = tails_[depth].rest_count;
    if (rows.cell_count * rests > 4 * rows.size) {  // too few would merge to pay for the scan
      for (auto& entry : rows.used()) entry.tail = steps[entry.tail].rest;
      return;
    }
    sums_.assign(rows.cell_count * rests, 0);
    for (const auto& [cell, tail, weight] : rows.used()) {
      sums_[std::size_t{cell} * rests + steps[tail].rest] += weight;
    }
    auto* next = rows.entries.data();
    const Count* sum = sums_.data();
    for (std::uint32_t cell = 0; cell < rows.cell_count; ++cell) {
      for (std::uint32_t rest = 0; rest < rests; ++rest, ++sum) {
        *next = {cell, rest, *sum};  // there is always one spare entry
        next += *sum > 0;
      }
    }
    rows.size = static_cast<std::size_t>(next - rows.entries.data());
  }

  const std::vector<Tails>& tails_;
  const SetLimits limits_;
  const SetVisitor<Count>& visit_;
  const Worker worker_;
  std::vector<Rows<Count>> levels_;
  std::vector<Count> sums_;
  std::span<const Count> occupied_;
  std::vector<std::uint32_t> new_cell_;
};

std::vector<Node> varying_columns_by_states(const Table& table) {
  std::vector<Node> columns;
  for (Node column = 0; column < table.column_count(); ++column) {
    if (table.column(column).states > 1) columns.push_back(column);
  }
  std::ranges::stable_sort(columns, {}, [&](Node column) { return table.column(column).states; });
  return columns;
}

}  // namespace

// The walk keeps an array of a set's occupied cells times the states of one more column.
bool can_walk(const Table& table) {
  constexpr double kMaxRowsTimesStates = 1e8;
  for (Node column = 0; column < table.column_count(); ++column) {
    if (static_cast<double>(table.rows()) * table.column(column).states > kMaxRowsTimesStates) {
      return false;
    }
  }
  return true;
}

double count_sets(const Table& table, SetLimits limits) {
  std::map<std::pair<std::size_t, double>, double> by_pattern = {{{0, 1}, 1}};
  for (const Node column : varying_columns_by_states(table)) {
    // A shape feeds only later ones, so going backwards counts no column twice.
    for (auto shape = by_pattern.end(); shape != by_pattern.begin();) {
      const auto [size, cells] = (--shape)->first;
      const double more_cells = cells * table.column(column).states;
      if (size < limits.columns && more_cells <= limits.cells) {
        // Only a limit tells products apart, and without one they would be many.
        by_pattern[{size + 1, limits.cells < 1e300 ? more_cells : 1}] += shape->second;
      }
    }
  }
  double total = 0;
  for (const auto& [shape, count] : by_pattern) total += count;
  return total;
}

template <class Count>
void walk_sets(const Table& table, SetLimits limits, const SetVisitor<Count>& visit,
               Worker worker) {
  const std::vector<Node> columns = varying_columns_by_states(table);
  std::vector<Tails> tails(columns.size());
  Partition rest, whole;
  whole.assign(table, {}, worker);
  for (std::size_t depth = columns.size(); depth-- > 0;) {
    worker.checkpoint();
    const Column& column = table.column(columns[depth]);
    std::swap(rest, whole);
    whole.refine(rest, column);
    whole.drop_empty_cells();
    tails[depth] = {columns[depth], column.states, static_cast<std::uint32_t>(rest.cell_count()),
                    std::vector<Tails::Step>(whole.cell_count())};
    column.visit([&](const auto* codes) {
      for (std::size_t row = 0; row < table.rows(); ++row) {
        tails[depth].steps[whole.cell_of_row()[row]] = {codes[row], rest.cell_of_row()[row]};
      }
    });
  }
  std::vector<Count> weights;
  whole.tally(table, weights);
  Rows<Count> all;
  for (std::uint32_t tail = 0; tail < weights.size(); ++tail) {
    if (weights[tail] > 0) all.entries.push_back({0, tail, weights[tail]});
  }
  all.size = all.entries.size();
  all.entries.emplace_back();

  const auto total = static_cast<Count>(table.total_weight());
  visit(0, 1, {&total, 1}, worker);
  const std::size_t decided = std::min<std::size_t>(columns.size() * 2 / 3, 16) * 2 / 3;
  worker.for_each(std::size_t{1} << decided, [&](std::size_t pattern, Worker member) {
    Walker<Count>(tails, limits, visit, member).walk_from(all, pattern, decided);
  });
}

template void walk_sets(const Table&, SetLimits, const SetVisitor<std::uint32_t>&, Worker);
template void walk_sets(const Table&, SetLimits, const SetVisitor<double>&, Worker);

}  // namespace pgmkit::count
