// Counts the table of every set of columns, each from the table of a neighbouring set.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "count/table.hpp"

namespace pgmkit::count {

// A set of at most 64 columns. Constant columns are in none.
using ColumnMask = std::uint64_t;

struct SetLimits {
  std::size_t columns;
  double cells;  // the product of the numbers of states
};

// Receives a set, the product of its numbers of states, and the weight in each occupied cell.
template <class Count>
using SetVisitor = std::function<void(ColumnMask, double cells, std::span<const Count>, Worker)>;

// Whether a walk's arrays are of a modest size.
bool can_walk(const Table& table);

double count_sets(const Table& table, SetLimits limits);

// Visits each set within the limits once, on any thread. The table has at most 64 columns.
template <class Count>
void walk_sets(const Table& table, SetLimits limits, const SetVisitor<Count>& visit, Worker worker);

}  // namespace pgmkit::count
