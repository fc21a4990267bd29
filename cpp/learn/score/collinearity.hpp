// Finding the numeric columns that are constant, or linear functions of others, to warn of them.
#pragma once

#include <mutex>
#include <set>
#include <span>
#include <utility>

#include "count/cross_products.hpp"

namespace pgmkit::learn::score {

// Safe to call from several threads.
class Collinearity {
 public:
  struct Findings {
    std::set<std::pair<Node, NodeSet>> functions;  // a column, and those that determine it
    bool has_too_few_rows = false;                 // so that enough terms determine anything
  };

  // Notes each numeric term that the predictors before it determine. Returns whether any term is
  // even nearly determined.
  bool examine(std::span<const count::LinearTerm> terms, const count::CrossProducts& products,
               Worker worker, bool with_constants = true);

  void note(Node column, NodeSet determined_by);

  // What has been found since the last call.
  Findings take();

 private:
  std::mutex mutex_;
  Findings findings_;
};

}  // namespace pgmkit::learn::score
