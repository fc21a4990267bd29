// What a row's missing values leave to infer: groups of unknown variables that are independent
// given the rest.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/hash_table.hpp"
#include "base/node.hpp"
#include "base/run.hpp"
#include "base/union_find.hpp"
#include "count/column.hpp"

namespace pgmkit::learn::em {

// Of n variables, factor v is the distribution of v given its parents. Factor n + v is that of the
// values that v was set to, and stands in for it where such a value is unknown.
struct IncompleteRows {
  std::size_t count;
  std::vector<count::Column> columns;  // of doubles where there are no states
  std::vector<NodeSet> scopes;         // by factor; a child is last, and numbered after its parents
  const double* weights;               // or null
  std::vector<const bool*> was_set;    // by variable: null, or a mark for each row

  double weight(std::size_t row) const { return weights ? weights[row] : 1; }
};

// Unknown variables, and the factors that tie them together. Many rows share one.
struct Pattern {
  explicit Pattern(NodeSpan words)
      : unknowns(words.subspan(1, words[0])), factors(words.subspan(1 + words[0])) {}

  // Among the unknowns, or kNoNode.
  Node place_of(Node variable) const;

  NodeSpan unknowns, factors;  // both in order of their variables
};

// A missing value with nothing observed below it sums to one and is left out. Filling it would not
// change where EM ends, and would slow it down.
class RowSplitter {
 public:
  explicit RowSplitter(const IncompleteRows& rows);

  void split(std::size_t row, ListNumbering& patterns);

  std::vector<double> values;  // by variable; zero for a missing value
  NodeSet observed;            // the factors without a missing value
  NodeSet groups;              // by their numbers among the patterns

 private:
  const IncompleteRows& rows_;
  std::vector<std::uint8_t> is_missing_;
  UnionFind linked_;
  NodeSet group_of_, unknowns_;
  std::vector<std::pair<Node, Node>> open_factors_;  // each with one of its unknowns
  std::vector<NodeSet> words_;
};

// Runs add(first, end, sums, worker) on ranges of items whose costs add up to `ends`. Each range
// has its own sums, which are added in order, so that threads change no result.
using AddRange = std::function<void(std::size_t, std::size_t, double*, Worker)>;
void add_in_ranges(std::span<const double> ends, std::span<double> sums, const AddRange& add,
                   Worker worker);

}  // namespace pgmkit::learn::em
