// Columns of any type as the terms of a linear model, read over a chosen set of rows.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/node.hpp"
#include "count/column.hpp"

namespace pgmkit::count {

// A borrowed view of finite numbers, or else of categories.
struct MixedColumn {
  const double* values;
  Column categories;

  bool is_numeric() const { return values != nullptr; }
  std::size_t term_count() const { return is_numeric() ? 1 : categories.states - 1; }
};

// A numeric column, or the indicator of a categorical column's state other than its first.
struct LinearTerm {
  Node node;
  MixedColumn column;
  std::uint32_t state;
};

// The terms of each of the nodes in turn.
std::vector<LinearTerm> terms_of(std::span<const MixedColumn> columns, NodeSpan nodes);

// Some of a table's rows, each with a weight above zero.
struct RowSet {
  std::size_t size;
  const std::uint32_t* listed;  // null for the table's first rows
  const double* weights;        // by row of the table; null if each weighs 1

  std::size_t row(std::size_t index) const { return listed != nullptr ? listed[index] : index; }
  double weight(std::size_t index) const { return weights != nullptr ? weights[row(index)] : 1; }

  // The term's values in `count` of these rows from `first` on, in place or else in the buffer.
  const double* read(const LinearTerm& term, std::size_t first, std::size_t count,
                     double* buffer) const;
};

}  // namespace pgmkit::count
