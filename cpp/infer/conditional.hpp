// A node of a Bayesian network: the distribution of one column given some others.
#pragma once

#include <span>

#include "base/random.hpp"
#include "count/column.hpp"
#include "count/dense_table.hpp"

namespace pgmkit {

// `family` is always the node's parents, then the node itself, as indices into `columns`.
// A node never changes, so threads may share it.
class Conditional {
 public:
  virtual ~Conditional() = default;

  // Whether the family's columns are of the kind and size that the node was made for.
  virtual bool fits(std::span<const Column> columns, const Axes& family) const = 0;

  // Draws the node's value in each row of the block, given its parents'. `values` is the
  // writable storage of the node's whole column.
  virtual void draw(std::span<const Column> columns, const Axes& family, RowBlock block,
                    Random random, void* values) const = 0;

  // Adds the log-probability of each row's value, given its parents', to totals[0 ... size - 1].
  virtual void add_log_probabilities(std::span<const Column> columns, const Axes& family,
                                     RowBlock block, double* totals) const = 0;
};

}  // namespace pgmkit
