#include "search/order_evaluator.hpp"

#include <algorithm>

#include "search/hill_climb.hpp"

namespace pgmkit {

OrderEvaluator::OrderEvaluator(const Search& search)
    : search_(search),
      cache_(search.objective, FamilyCache::Detail::improving_list, search.logbook.tolerance(),
             search.cache_bytes, search.worker) {}

std::vector<const Family*> OrderEvaluator::smallest_families() {
  return families_of(search_.objective.constraints().required, cache_, search_.worker);
}

// Adds the predecessor that gains most, until none gains.
const Family* OrderEvaluator::grow(Node child, const std::vector<std::uint32_t>& position,
                                   Worker worker) {
  const Family* family = cache_.get(child, search_.objective.constraints().required[child], worker);
  for (;;) {
    Move best{kNoNode, 0};
    for (const Move& move : family->improving) {
      if (move.gain > best.gain && position[move.parent] < position[child] &&
          !family->has(move.parent))
        best = move;
    }
    if (best.parent == kNoNode) return family;
    family = cache_.toggle(*family, best.parent, worker);
  }
}

std::vector<double> OrderEvaluator::evaluate(const std::vector<Order>& orders, bool begins_run) {
  const Graph& required = search_.objective.constraints().required;
  std::vector<std::vector<const Family*>> graphs(orders.size(),
                                                 std::vector<const Family*>(required.size()));
  std::vector<double> scores(orders.size());
  search_.worker.for_each(orders.size(), [&](std::size_t index, Worker worker) {
    const Order order =
        topological_order(orders[index], [&](Node node) { return NodeSpan(required[node]); });
    std::vector<std::uint32_t> position(order.size());
    for (std::uint32_t place = 0; place < order.size(); ++place) position[order[place]] = place;
    worker.for_each(worker.can_fork() ? order.size() : 1, [&](std::size_t first, Worker member) {
      const std::size_t end = worker.can_fork() ? first + 1 : order.size();
      for (auto child = static_cast<Node>(first); child < end; ++child)
        graphs[index][child] = grow(child, position, member);
    });
    scores[index] = total_score(graphs[index]);
  });
  const auto& best = graphs[std::ranges::max_element(scores) - scores.begin()];
  latest_best_.clear();
  for (const Family* family : best)
    latest_best_.emplace_back(family->parents.begin(), family->parents.end());
  if (begins_run) {
    search_.logbook.begin_run(best);
  } else {
    search_.logbook.trace(best);
  }
  search_.logbook.current_run().steps += orders.size();
  cache_.trim({});
  return scores;
}

void run(const Search& search, const K2Options& options) {
  Order order = options.order;
  if (order.empty()) {
    // The climb only suggests the order, so its graph stays out of the logbook.
    Logbook scratch = search.logbook;
    climb_from_best(search.with(scratch), kNoStepLimit);
    order = topological_order(scratch.best_graph());
  }
  OrderEvaluator(search).evaluate({order}, true);
}

}  // namespace pgmkit
