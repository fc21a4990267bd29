#include "learn/em/table_expectation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "inference/exact/elimination_order.hpp"
#include "learn/em/sweeps.hpp"

namespace pgmkit::expectation {
namespace {

// A group is summed out if that costs only a few sweeps. The rest are too if, all together,
// they are affordable: a fit that is exact throughout is worth some time.
constexpr double kSweepsWorthExactness = 12, kAffordableTerms = 1e8, kMostTerms = 1 << 23;
constexpr int kSweeps = 2, kFirstSweeps = 10;
constexpr double kMostChains = 32, kTermsPerCheckpoint = 1e6;

double sweep_terms(const Ties& ties) {
  double terms = 0;
  for (const Ties::Tie& tie : ties.ties) terms += ties.states[tie.unknown];
  for (const std::uint32_t states : ties.states) terms += 6.0 * states;
  return terms;
}

}  // namespace

TableExpectation::TableExpectation(GappyRows rows, double most_bytes, Worker worker)
    : rows_(std::move(rows)) {
  const std::vector<double> weights = read_rows(most_bytes, worker);
  std::vector<double> cases_by_shape(shapes_.size());
  for (std::size_t entry = 0; entry < cases_.size(); ++entry) ++cases_by_shape[cases_[entry][0]];
  choose_plans(cases_by_shape, most_bytes, worker);

  Random random(0);
  for (std::uint32_t entry = 0; entry < cases_.size(); ++entry) {
    const std::uint32_t shape = cases_[entry][0];
    const double copies = plans_[shape] ? 1 : std::min(std::ceil(weights[entry]), kMostChains);
    for (double copy = 0; copy < copies; ++copy) {
      work_.push_back({shape, entry, weights[entry] / copies, chains_.size()});
      if (plans_[shape]) continue;
      for (const Node variable : Shape(shapes_[shape]).unknowns) {
        chains_.push_back(static_cast<std::uint16_t>(random.below(rows_.columns[variable].states)));
      }
    }
  }
  std::ranges::stable_sort(work_, {}, &Case::shape);
  double cost = 0;
  for (const Case& item : work_) ends_.push_back(cost += costs_[item.shape]);
}

std::vector<double> TableExpectation::read_rows(double most_bytes, Worker worker) {
  std::vector<std::uint32_t> starts;
  double cells = 0;
  for (const NodeSet& scope : rows_.scopes) {
    starts.push_back(static_cast<std::uint32_t>(cells));
    double size = 1;
    for (const Node variable : scope) size *= rows_.columns[variable].states;
    if ((cells += size) > UINT32_MAX) throw TooDense(cells * sizeof(double));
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
    splitter.split(row, shapes_);
    for (const Node factor : splitter.observed) observed_counts[first_cell(factor)] += weight;
    for (const Node shape : splitter.groups) {
      words.assign(1, shape);
      for (const Node factor : Shape(shapes_[shape]).factors) words.push_back(first_cell(factor));
      const std::uint32_t entry = cases_.number(words);
      weights.resize(cases_.size());
      weights[entry] += weight;
    }
    if (const double bytes = shapes_.bytes() + cases_.bytes(); bytes > most_bytes) {
      throw TooDense(bytes * static_cast<double>(rows_.count) / static_cast<double>(row + 1));
    }
  }
  return weights;
}

void TableExpectation::choose_plans(const std::vector<double>& cases_by_shape, double most_bytes,
                                    Worker worker) {
  constexpr std::size_t kShapesPerTask = 128;
  const std::size_t count = shapes_.size();
  plans_.resize(count);
  costs_.resize(count);
  std::atomic<std::size_t> bytes = static_cast<std::size_t>(shapes_.bytes() + cases_.bytes());
  worker.for_each((count + kShapesPerTask - 1) / kShapesPerTask, [&](std::size_t task, Worker own) {
    Ties ties;
    const std::size_t first = task * kShapesPerTask, end = std::min(count, first + kShapesPerTask);
    for (std::size_t shape = first; shape < end; ++shape) {
      ties.read(Shape(shapes_[shape]), rows_);
      costs_[shape] = sweep_terms(ties);
      plans_[shape].emplace(ties, std::max(kMostTerms, costs_[shape]), own);
      const auto taken = bytes += static_cast<std::size_t>(plans_[shape]->bytes());
      if (static_cast<double>(taken) > most_bytes) throw TooDense(static_cast<double>(taken));
    }
  });
  double excess = 0;
  for (std::size_t shape = 0; shape < count; ++shape) {
    excess +=
        cases_by_shape[shape] * (plans_[shape]->terms - kSweepsWorthExactness * costs_[shape]);
  }
  for (std::size_t shape = 0; shape < count; ++shape) {
    const double terms = plans_[shape]->terms;
    if (excess <= kAffordableTerms || terms <= kSweepsWorthExactness * costs_[shape]) {
      costs_[shape] = terms;
    } else {
      plans_[shape].reset();
      costs_[shape] *= kSweeps;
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
    Ties ties;
    Variates variates(Random(seed, first));
    double log_likelihood = 0, unchecked = 0;
    for (std::size_t index = first; index < end; ++index) {
      const Case& item = work_[index];
      const bool is_new = index == first || work_[index - 1].shape != item.shape;
      const NodeSpan first_cells = cases_[item.entry].subspan(1);
      if ((unchecked += costs_[item.shape]) > kTermsPerCheckpoint) {
        own.checkpoint();
        unchecked = 0;
      }
      if (plans_[item.shape]) {
        if (is_new) buckets.load(*plans_[item.shape], first_cells.size());
        log_likelihood += item.weight * buckets.collect(logs, first_cells);
        buckets.distribute(item.weight, first_cells, counts, draws ? &variates : nullptr);
        continue;
      }
      if (is_new) {
        ties.read(Shape(shapes_[item.shape]), rows_);
        sweeper.load(ties);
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

}  // namespace pgmkit::expectation
