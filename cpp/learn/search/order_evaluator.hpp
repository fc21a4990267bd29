// Turns orders into graphs by K2 (Cooper & Herskovits 1992), for the methods that search orders.
#pragma once

#include <vector>

#include "base/random.hpp"
#include "learn/score/family_cache.hpp"
#include "learn/search/searches.hpp"

namespace pgmkit::learn::search {

using Order = std::vector<Node>;

class OrderEvaluator {
 public:
  explicit OrderEvaluator(const Search& search);

  // Scores the orders in parallel, each counting as a step, and traces the best of them.
  // A required parent that comes too late is moved before its child.
  std::vector<double> evaluate(const std::vector<Order>& orders, bool begins_run);

  // The best graph of the latest evaluation.
  const Graph& latest_best() const { return latest_best_; }

  // Each node with its required parents alone. Valid until the next evaluation.
  std::vector<const score::Family*> smallest_families();

 private:
  std::vector<const score::Family*> graph_of(const Order& wanted, Worker worker);
  const score::Family* grow(Node child, const std::vector<std::uint32_t>& position, Worker worker);

  const Search& search_;
  score::FamilyCache cache_;
  Graph latest_best_;
};

}  // namespace pgmkit::learn::search
