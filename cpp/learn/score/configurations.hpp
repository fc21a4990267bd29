// A conditional Gaussian family, as its numeric parents and its rows by configuration of the rest.
#pragma once

#include <cstdint>
#include <numeric>
#include <vector>

#include "count/partition.hpp"
#include "learn/score/gaussian_problem.hpp"

namespace pgmkit::learn::score {

// One thread's space for a family at a time.
class Configurations {
 public:
  // `bare_rows` is the table without its columns.
  void assign(const GaussianProblem& problem, const count::Table& bare_rows, Node child,
              NodeSpan parents, Worker worker) {
    const Subsample& subsample = problem.subsamples[problem.subsample_of[child]];
    per_parameter_ = subsample.penalty_per_parameter;
    numeric.clear();
    categorical.clear();
    possible = 1;
    for (const Node parent : parents) {
      const count::MixedColumn& column = problem.columns[parent];
      (column.is_numeric() ? numeric : categorical).push_back(parent);
      if (!column.is_numeric()) possible *= column.categories.states;
    }
    if (sorted_for_ == std::pair(&subsample, categorical)) return;
    sorted_for_ = {};
    partition_.assign(bare_rows, {}, worker);
    for (const Node parent : categorical) {
      partition_.refine(partition_, problem.columns[parent].categories);
    }
    sort(problem.rows_of(subsample, true, kept_));
    sorted_for_ = {&subsample, categorical};
  }

  // With this many numeric parents, and each configuration split in so many.
  double penalty(std::size_t predictors, double splits = 1) const {
    if (per_parameter_ == 0) return 0;
    return per_parameter_ * (possible * splits) * static_cast<double>(predictors + 2);
  }

  NodeSet numeric, categorical;      // the parents
  double possible = 1;               // configurations, with those that never occur
  std::vector<count::RowSet> cells;  // those that do occur

 private:
  void sort(const count::RowSet rows) {
    const std::uint32_t* cell_of = partition_.cell_of_row().data();
    ends_.assign(partition_.cell_count(), 0);
    for (std::size_t index = 0; index < rows.size; ++index) ++ends_[cell_of[rows.row(index)]];
    std::exclusive_scan(ends_.begin(), ends_.end(), ends_.begin(), std::uint32_t{0});
    by_cell_.resize(rows.size);
    for (std::size_t index = 0; index < rows.size; ++index) {
      const auto row = static_cast<std::uint32_t>(rows.row(index));
      by_cell_[ends_[cell_of[row]]++] = row;
    }
    cells.clear();
    std::uint32_t start = 0;
    for (const std::uint32_t end : ends_) {
      if (end > start) cells.push_back({end - start, &by_cell_[start], rows.weights});
      start = end;
    }
  }

  double per_parameter_ = 0;
  std::pair<const Subsample*, NodeSet> sorted_for_;
  count::Partition partition_;
  std::vector<std::uint32_t> kept_, by_cell_, ends_;
};

}  // namespace pgmkit::learn::score
