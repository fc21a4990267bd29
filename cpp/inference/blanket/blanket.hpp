// The distribution of one categorical node in rows that show its Markov blanket: a product of its
// own family and its children's, which needs no inference.
#pragma once

#include <span>
#include <vector>

#include "base/run.hpp"
#include "model/network.hpp"

namespace pgmkit::inference::blanket {

class Blanket {
 public:
  // Borrows the network. `states` is zero for each node that is a number.
  Blanket(const model::Network& network, const std::vector<std::uint32_t>& states,
          std::size_t target);

  std::size_t states() const { return states_; }

  // Writes a weight for each row and state: probabilities, or logs whose largest is zero.
  // Columns may have missing values, or null codes for a missing value in every row. A missing
  // value in a childless child sums to one. A row with any other missing value in the blanket, or
  // no weight for any state, is open: its weights mean nothing.
  void weigh(const model::Rows& rows, bool as_logs, std::span<double> weights,
             std::span<bool> is_open, Worker worker) const;

 private:
  struct Term {
    const model::Conditional* distribution;
    count::Axes family;
    bool is_leaf;
    // For a table: its logs with the target as the last axis, then a row of zeros.
    std::vector<double> logs;
    // For a normal child with no other parent: its distribution given each state, in a new group.
    std::vector<model::Moments> normals;
  };

  void add(const Term& term, const model::Rows& rows, count::RowBlock block, double* totals,
           bool* is_open) const;

  const model::Network& network_;
  std::size_t target_, states_;
  std::vector<Term> terms_;
};

}  // namespace pgmkit::inference::blanket
