#include "local/tree/lookahead.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "local/tree/parity_scan.hpp"

namespace pgmkit::local::tree {
namespace {

constexpr double kMaxKeptCounts = 1 << 24;  // bounds the memory of one lookahead
// The work for a whole tree: the more of so many nanoseconds and so many passes over the rows.
constexpr double kLookaheadWork = 4e6, kLookaheadPasses = 64;
// The same for scanning parities, which is enough for the sets of four among a hundred.
constexpr double kScanWork = 5e6;

struct HiddenTests {
  std::vector<std::uint32_t> tests;
  double gain = 0;  // of splitting on them all, less the penalties
};

// Walks the sets of tests depth first. Layer d holds the leaf's rows split by the first d tests.
class SetWalk {
 public:
  SetWalk(const LeafCounter& counter, const TestList& list, double penalty, Worker worker)
      : counter_(counter), list_(list), penalty_(penalty), worker_(worker) {}

  // The best set of `size` among the `open` tests, if it gains more than `floor`.
  HiddenTests best(RowSpan rows, const LeafCounts& counts, std::span<const std::uint32_t> open,
                   std::size_t size, double floor) {
    layers_.resize(size);
    layers_[0].rows.assign(rows.begin(), rows.end());
    layers_[0].cells = {{0, rows.size(), counts}};
    layers_[0].cell_count = 1;
    before_ = counter_.log_likelihood(counts.totals) - penalty_;
    best_ = {{}, floor};
    descend(open);
    return best_;
  }

 private:
  struct Cell {
    std::size_t first, size;
    LeafCounts counts;
  };
  struct Layer {
    std::vector<std::uint32_t> rows;
    std::vector<Cell> cells;  // those past cell_count only keep their memory
    std::size_t cell_count;
  };

  void descend(std::span<const std::uint32_t> open) {
    const std::size_t depth = chosen_.size();
    if (depth + 1 == layers_.size()) return try_last_tests(layers_[depth]);
    for (std::size_t index = 0; index + layers_.size() - depth <= open.size(); ++index) {
      worker_.checkpoint();
      refine(layers_[depth], list_.tests[open[index]], layers_[depth + 1]);
      chosen_.push_back(open[index]);
      descend(open.subspan(index + 1));
      chosen_.pop_back();
    }
  }

  void refine(const Layer& coarse, StateTest test, Layer& fine) {
    fine.rows = coarse.rows;
    fine.cells.resize(std::max(fine.cells.size(), 2 * coarse.cell_count));
    fine.cell_count = 0;
    for (const Cell& cell : std::span(coarse.cells).first(coarse.cell_count)) {
      const std::size_t passed =
          counter_.partition(test, RowSpan(fine.rows).subspan(cell.first, cell.size), worker_);
      Cell& larger = fine.cells[fine.cell_count++] = cell;
      if (passed == 0 || passed == cell.size) continue;
      Cell& smaller = fine.cells[fine.cell_count++];
      const bool few_pass = 2 * passed < cell.size;
      smaller.size = few_pass ? passed : cell.size - passed;
      larger.size -= smaller.size;
      smaller.first = cell.first + (few_pass ? 0 : passed);
      larger.first = cell.first + (few_pass ? passed : 0);
      counter_.count(list_, RowSpan(fine.rows).subspan(smaller.first, smaller.size), smaller.counts,
                     worker_);
      larger.counts.subtract(smaller.counts);
    }
  }

  void try_last_tests(const Layer& layer) {
    double shared = -before_;
    gains_.assign(list_.size(), 0);
    for (const Cell& cell : std::span(layer.cells).first(layer.cell_count)) {
      shared += counter_.log_likelihood(cell.counts.totals) - penalty_;
      for (const Gain& gain : counter_.gains(cell.counts, penalty_, 0, false, worker_)) {
        gains_[gain.test] += gain.nats - penalty_;
      }
    }
    const auto top = std::max_element(gains_.begin(), gains_.end());
    if (*top <= 0 || shared + *top <= best_.gain) return;
    best_ = {chosen_, shared + *top};
    best_.tests.push_back(static_cast<std::uint32_t>(top - gains_.begin()));
  }

  const LeafCounter& counter_;
  const TestList& list_;
  const double penalty_;
  const Worker worker_;
  std::vector<Layer> layers_;
  std::vector<std::uint32_t> chosen_;
  std::vector<double> gains_;
  double before_ = 0;
  HiddenTests best_;
};

// How many sets of each size there are, from pairs up.
struct SetSizes {
  explicit SetSizes(std::size_t count) : tests(count), sets(static_cast<double>(count)) { grow(); }

  void grow() {
    prefixes = sets;
    sets *=
        (static_cast<double>(tests) - static_cast<double>(size)) / static_cast<double>(size + 1);
    ++size;
    cells *= 2;
  }
  // About what the best of them gains by luck.
  double chance() const { return std::log(sets) + 2; }

  std::size_t tests, size = 1;
  double sets, prefixes = 0, cells = 1;  // the last two are before a set's last test
};

}  // namespace

std::vector<std::uint32_t> find_hidden_tests(const LeafCounter& counter, const TestList& list,
                                             RowSpan rows, const LeafCounts& counts,
                                             double split_penalty, Lookahead lookahead,
                                             Worker worker) {
  const double weight = counts.weight(), max_gain = -counter.log_likelihood(counts.totals);
  const double share = weight / counter.table().total_weight();
  if (share < kMinShareToLookAhead) return {};
  const auto width = static_cast<double>(counts.passing.size());
  const auto may_pay = [&](const SetSizes& sizes) {
    return sizes.size <= sizes.tests && sizes.cells * width <= kMaxKeptCounts &&
           sizes.cells * split_penalty + sizes.chance() <= max_gain;
  };
  SetWalk walk(counter, list, split_penalty, worker);

  std::vector<std::uint32_t> open;
  for (std::uint32_t test = 0; test < list.size(); ++test) {
    const double passing = counts.passing_weight(test);
    if (passing > 0 && passing < weight) open.push_back(test);
  }
  const auto row_count = static_cast<double>(rows.size());
  double work = lookahead.effort *
                std::max(kLookaheadWork * share, kLookaheadPasses * list.row_cost * row_count);
  SetSizes counted(open.size());
  for (; may_pay(counted); counted.grow()) {
    work -= counted.prefixes *
            (row_count * (1 + list.row_cost / 2) + counted.cells * (2 * width + 100));
    if (work < 0) break;
    HiddenTests found = walk.best(rows, counts, open, counted.size, counted.chance());
    if (!found.tests.empty()) return found.tests;
  }
  if (!lookahead.scans_parities) return {};

  const std::vector<std::uint32_t> even = ParityScan::even_tests(counts);
  std::optional<ParityScan> scan;
  work = lookahead.effort * kScanWork * share;
  for (SetSizes sizes(even.size()); may_pay(sizes); sizes.grow()) {
    if (sizes.size < counted.size) continue;
    if ((work -= sizes.sets * ParityScan::kWorkPerSet) < 0) break;
    if (!scan) scan.emplace(counter, list, rows, counts, even, worker);
    const std::vector<std::uint32_t> suggested = scan->best(sizes.size, sizes.sets);
    if (suggested.empty()) continue;
    HiddenTests found = walk.best(rows, counts, suggested, sizes.size, sizes.chance());
    if (!found.tests.empty()) return found.tests;
  }
  return {};
}

}  // namespace pgmkit::local::tree
