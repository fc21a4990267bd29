// Upper bounds on the score of a categorical family and of every family with more parents.
#pragma once

#include <atomic>
#include <mutex>
#include <vector>

#include "base/node.hpp"
#include "count/table.hpp"
#include "learn/score/table_score.hpp"

namespace pgmkit::learn::score {

class TableBounds {
 public:
  TableBounds(const count::Table& table, TableScore score) : table_(table), score_(score) {}

  // No parents fit better than all columns together, and no marginal likelihood exceeds the best
  // fit. With the fit taken as zero, this is the BIC bound of de Campos & Ji (2011).
  double by_size(Node child, double configurations, Worker worker) {
    // The regrets are approximated in pieces, so their quotient may fall a little at a seam.
    const double slack = score_.kind == TableScore::Kind::qnml ? 1 : 0;
    return best_fits(worker)[child] + slack -
           score_.penalty(configurations, table_.column(child).states);
  }

  // Their bound for Dirichlet scores: a cell's first row is predicted no better than by chance.
  double by_occupied_cells(Node child, std::size_t occupied) const;

  // The most cells that a family can have and still beat its child without parents.
  double max_useful_cells(Worker worker);

 private:
  const std::vector<double>& best_fits(Worker worker);

  const count::Table& table_;
  const TableScore score_;
  std::mutex mutex_;
  std::atomic<bool> has_best_fits_ = false;
  std::vector<double> best_fits_;
};

}  // namespace pgmkit::learn::score
