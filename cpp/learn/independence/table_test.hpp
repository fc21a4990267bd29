// G² and Pearson's chi-square between categorical columns.
#pragma once

#include <optional>
#include <vector>

#include "count/partition.hpp"
#include "learn/independence/bit_counter.hpp"
#include "learn/independence/tally.hpp"

namespace pgmkit::learn::independence {

// Takes columns with missing values only where counts_bits holds.
class TableTest final : public Test {
 public:
  // The sample must outlive the test. Packing its rows as bits pays from a few questions on.
  TableTest(const Sample& sample, TableStatistic kind, bool packs_rows, Worker worker);

  std::size_t node_count() const override { return sample_.variables.size(); }
  Answer ask(const Question& question, Worker worker) override;

  bool counts_bits(const Question& question, Worker worker);

 private:
  struct alignas(128) Scratch {
    Tally tally;
    NodeSet axes;
    std::optional<NodeSet> given;  // by which `strata` groups the rows
    count::Partition strata;
    std::vector<double> counts;
    // Of the table over all but the last axis: each cell's size and its place among the occupied
    // ones, and the strata in the order in which they are counted.
    NodeSet ranked_axes;
    std::vector<double> sizes;
    std::vector<std::uint32_t> places;
    std::vector<std::pair<double, std::size_t>> ranked;
    double rows = 0, varying_df = 0;
  };

  void rank_strata(const Question& question, std::span<const BitCounter::Cell> cells,
                   Scratch& scratch) const;
  std::optional<Answer> count_until_clear(const Question& question,
                                          std::span<const BitCounter::Cell> cells,
                                          Scratch& scratch) const;
  void tally_rows(const Question& question, Scratch& scratch, Worker worker) const;
  void tally_sorted_rows(const Question& question, Scratch& scratch, Worker worker) const;

  const Sample& sample_;
  const TableStatistic kind_;
  std::optional<BitCounter> bits_;
  std::vector<Scratch> scratch_;
};

}  // namespace pgmkit::learn::independence
