#include "learn/em/table_expectation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/exact/elimination_order.hpp"
#include "learn/em/sweeps.hpp"

namespace pgmkit::learn::em {
namespace {

// A group is summed out if that costs only a few sweeps. The rest are too if, all together,
// they are affordable: a fit that is exact throughout is worth some time.
constexpr double kSweepsWorthExactness = 12, kAffordableTerms = 1e8, kMaxTerms = 1 << 23;
constexpr int kSweeps = 2, kFirstSweeps = 10;
constexpr double kMaxChains = 32, kTermsPerCheckpoint = 1e6;

double sweep_terms(const Strides& strides) {
  double terms = 0;
  for (const Strides::AxisStride& axis_stride : strides.strides)
    terms += strides.states[axis_stride.unknown];
  for (const std::uint32_t states : strides.states) terms += 6.0 * states;
  return terms;
}

}  // namespace

TableExpectation::TableExpectation(IncompleteRows rows, double max_bytes, Worker worker)
    : rows_(std::move(rows)) {
  const std::vector<double> weights = read_rows(max_bytes, worker);
  std::vector<double> cases_by_pattern(patterns_.size());
  for (std::size_t entry = 0; entry < cases_.size(); ++entry) ++cases_by_pattern[cases_[entry][0]];
  choose_plans(cases_by_pattern, max_bytes, worker);

  Random random(0);
  for (std::uint32_t entry = 0; entry < cases_.size(); ++entry) {
    const std::uint32_t pattern = cases_[entry][0];
    const double copies = plans_[pattern] ? 1 : std::min(std::ceil(weights[entry]), kMaxChains);
    for (double copy = 0; copy < copies; ++copy) {
      work_.push_back({pattern, entry, weights[entry] / copies, chains_.size()});
      if (plans_[pattern]) continue;
      for (const Node variable : Pattern(patterns_[pattern]).unknowns) {
        chains_.push_back(static_cast<std::uint16_t>(random.below(rows_.columns[variable].states)));
      }
    }
  }
  std::ranges::stable_sort(work_, {}, &Case::pattern);
  double cost = 0;
  for (const Case& item : work_) ends_.push_back(cost += costs_[item.pattern]);
}

std::vector<double> TableExpectation::read_rows(double max_bytes, Worker worker) {
  std::vector<std::uint32_t> starts;
  double cells = 0;
  for (const NodeSet& scope : rows_.scopes) {
    starts.push_back(static_cast<std::uint32_t>(cells));
    double size = 1;
    for (const Node variable : scope) size *= rows_.columns[variable].states;
    if ((cells += size) > UINT32_MAX) throw inference::exact::TooDense(cells * sizeof(double));
  }
  observed_counts.resize(static_cast<std::size_t>(cells));

  RowSplitter splitter(rows_);
  const auto first_cell = [&](Node factor) {
    std::uint32_t cell = 0;
    for (const Node variable : rows_.scopes[factor]) {
      cell = cell * rows_.columns[variable].states +
             static_cast<std::uint32_t>(splitter.values[variable]);
    }
    return starts[factor] + cell;
  };
  std::vector<double> weights;
  NodeSet words;
  for (std::size_t row = 0; row < rows_.count; ++row) {
    if (row % 256 == 0) worker.checkpoint();
    const double weight = rows_.weight(row);
    if (weight == 0) continue;
    splitter.split(row, patterns_);
    for (const Node factor : splitter.observed) observed_counts[first_cell(factor)] += weight;
    for (const Node pattern : splitter.groups) {
      words.assign(1, pattern);
      for (const Node factor : Pattern(patterns_[pattern]).factors)
        words.push_back(first_cell(factor));
      const std::uint32_t entry = cases_.number(words);
      weights.resize(cases_.size());
      weights[entry] += weight;
    }
    if (const double bytes = static_cast<double>(patterns_.bytes() + cases_.bytes());
        bytes > max_bytes) {
      throw inference::exact::TooDense(bytes * static_cast<double>(rows_.count) /
                                       static_cast<double>(row + 1));
    }
  }
  return weights;
}

void TableExpectation::choose_plans(const std::vector<double>& cases_by_pattern, double max_bytes,
                                    Worker worker) {
  constexpr std::size_t kPatternsPerTask = 128;
  const std::size_t count = patterns_.size();
  plans_.resize(count);
  costs_.resize(count);
  std::atomic<std::size_t> bytes = patterns_.bytes() + cases_.bytes();
  worker.for_each(
      (count + kPatternsPerTask - 1) / kPatternsPerTask, [&](std::size_t task, Worker own) {
        Strides strides;
        const std::size_t first = task * kPatternsPerTask,
                          end = std::min(count, first + kPatternsPerTask);
        for (std::size_t pattern = first; pattern < end; ++pattern) {
          strides.read(Pattern(patterns_[pattern]), rows_);
          costs_[pattern] = sweep_terms(strides);
          plans_[pattern].emplace(strides, std::max(kMaxTerms, costs_[pattern]), own);
          const auto taken = bytes += static_cast<std::size_t>(plans_[pattern]->bytes());
          if (static_cast<double>(taken) > max_bytes)
            throw inference::exact::TooDense(static_cast<double>(taken));
        }
      });
  double excess = 0;
  for (std::size_t pattern = 0; pattern < count; ++pattern) {
    excess += cases_by_pattern[pattern] *
              (plans_[pattern]->terms - kSweepsWorthExactness * costs_[pattern]);
  }
  for (std::size_t pattern = 0; pattern < count; ++pattern) {
    const double terms = plans_[pattern]->terms;
    if (excess <= kAffordableTerms || terms <= kSweepsWorthExactness * costs_[pattern]) {
      costs_[pattern] = terms;
    } else {
      plans_[pattern].reset();
      costs_[pattern] *= kSweeps;
    }
  }
}

std::vector<double> TableExpectation::pass(const double* logs, bool draws, std::uint64_t seed,
                                           Worker worker) {
  const int unused_sweeps = std::exchange(has_burnt_in_, true) ? 1 : kFirstSweeps;
  std::vector<double> sums(observed_counts.size() + 1);
  const auto add = [&](std::size_t first, std::size_t end, double* counts, Worker own) {
    BucketPass buckets;
    Sweeper sweeper;
    Strides strides;
    math::Variates variates(Random(seed, first));
    double log_likelihood = 0, unchecked = 0;
    for (std::size_t index = first; index < end; ++index) {
      const Case& item = work_[index];
      const bool is_new = index == first || work_[index - 1].pattern != item.pattern;
      const NodeSpan first_cells = cases_[item.entry].subspan(1);
      if ((unchecked += costs_[item.pattern]) > kTermsPerCheckpoint) {
        own.checkpoint();
        unchecked = 0;
      }
      if (plans_[item.pattern]) {
        if (is_new) buckets.load(*plans_[item.pattern], first_cells.size());
        log_likelihood += item.weight * buckets.collect(logs, first_cells);
        buckets.distribute(item.weight, first_cells, counts, draws ? &variates : nullptr);
        continue;
      }
      if (is_new) {
        strides.read(Pattern(patterns_[item.pattern]), rows_);
        sweeper.load(strides);
      }
      std::uint16_t* const chain = &chains_[item.chain];
      for (int sweep = 0; sweep < unused_sweeps; ++sweep) {
        sweeper.sweep(logs, first_cells, chain, variates);
      }
      if (draws) sweeper.count_state(item.weight, counts);
      for (int sweep = 0; sweep < kSweeps && !draws; ++sweep) {
        sweeper.sweep(logs, first_cells, chain, variates, item.weight / kSweeps, counts);
        log_likelihood += item.weight / kSweeps * sweeper.bound();
      }
    }
    counts[observed_counts.size()] += log_likelihood;
  };
  add_in_ranges(ends_, sums, add, worker);
  return sums;
}

}  // namespace pgmkit::learn::em
