// Counts the child against every candidate test of a leaf, in one pass over the leaf's rows.
#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "count/packed_rows.hpp"
#include "count/table.hpp"
#include "local/tree/tree.hpp"

namespace pgmkit::local::tree {

// Row numbers, ascending.
using RowSpan = std::span<std::uint32_t>;

// The tests that a child's tree may use.
struct TestList {
  static constexpr std::uint32_t kNoTest = static_cast<std::uint32_t>(-1);

  // A variable whose counts need more than a copy of one packed slot.
  struct Tallied {
    Node variable;
    std::vector<std::uint32_t> test_of_state;
  };

  Node child;
  std::uint32_t child_states;
  std::vector<StateTest> tests;      // by variable, then state
  std::vector<std::uint32_t> slots;  // of each test in the packed rows, or 0
  std::vector<Tallied> subtracted;   // packed, but their usual state is tested too
  std::vector<Tallied> unpacked;
  double row_cost;  // rough nanoseconds to count one row

  std::size_t size() const { return tests.size(); }
};

struct LeafCounts {
  std::vector<double> totals;   // of each state of the child
  std::vector<double> passing;  // [state * tests + test]: those of them that pass the test

  double weight() const;
  std::size_t test_count() const { return passing.size() / totals.size(); }
  std::vector<double> passing_of(std::size_t test) const;
  double passing_weight(std::size_t test) const;
  // Leaves the counts of the rows that are not in `part`.
  void subtract(const LeafCounts& part);
};

struct Gain {
  std::uint32_t test;
  double nats;
};

// Safe for different workers at once.
class LeafCounter {
 public:
  // Packing the rows pays unless the table is tiny. The table must outlive the counter.
  LeafCounter(const count::Table& table, bool pack, Worker worker);

  const count::Table& table() const { return table_; }
  std::vector<std::uint32_t> weighty_rows() const;
  // All rows, in an order that looks random but depends only on their cells.
  std::span<const std::uint32_t> shuffled_rows(Worker worker) const;

  // A binary variable has one test, and another has one for each state that occurs. Past four
  // million counts for a leaf, the rarest states have none.
  TestList list_tests(Node child, NodeSpan variables) const;

  void count(const TestList& list, RowSpan rows, LeafCounts& counts, Worker worker) const;

  // Moves the rows that pass to the front, each part still ascending, and returns their number.
  std::size_t partition(StateTest test, RowSpan rows, Worker worker) const;

  // The tests that raise the log-likelihood by more than `floor` and leave `least` weight, and
  // some, on each side. With `best_only`, those that also beat all before them.
  // Valid until this worker's next call.
  std::span<const Gain> gains(const LeafCounts& counts, double floor, double least, bool best_only,
                              Worker worker) const;

  double log_likelihood(std::span<const double> counts) const;

 private:
  struct alignas(128) Scratch {
    std::vector<std::uint32_t> whole, failing, cursors;
    std::vector<std::uint16_t> buckets;
    std::vector<double> real, weights, squares;
    std::vector<Gain> gains;
  };

  template <class Count>
  void count_packed(const TestList& list, RowSpan rows, std::vector<Count>& by_slot,
                    LeafCounts& counts, Scratch& scratch) const;
  void sort_by_state(const count::Column& child, std::size_t first, RowSpan rows,
                     Scratch& scratch) const;
  void count_unpacked(const TestList& list, RowSpan rows, LeafCounts& counts) const;

  double n_log_n(double count) const {
    if (count < tabulated_) return n_log_n_[static_cast<std::uint32_t>(count)];
    return count > 0 ? count * std::log(count) : 0;
  }

  const count::Table& table_;
  std::optional<count::PackedRows> packed_;
  std::vector<double> n_log_n_;  // empty unless the counts are whole
  double tabulated_ = 0;
  mutable std::vector<Scratch> scratch_;
  mutable std::mutex shuffling_;
  mutable std::vector<std::uint32_t> shuffled_;  // empty until it is first needed
};

}  // namespace pgmkit::local::tree
