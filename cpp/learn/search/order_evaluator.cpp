#include "learn/search/order_evaluator.hpp"

#include <algorithm>

#include "base/too_large.hpp"
#include "learn/search/hill_climb.hpp"

namespace pgmkit::learn::search {

OrderEvaluator::OrderEvaluator(const Search& search)
    : search_(search),
      cache_(search.objective, score::FamilyCache::Detail::improving_list,
             search.incumbent.tolerance(), search.cache_bytes, search.worker) {}

std::vector<const score::Family*> OrderEvaluator::smallest_families() {
  return families_of(search_.objective.constraints().required, cache_, search_.worker);
}

// Adds the predecessor that gains most, until none gains.
const score::Family* OrderEvaluator::grow(Node child, const std::vector<std::uint32_t>& position,
                                          Worker worker) {
  const score::Family* family =
      cache_.get(child, search_.objective.constraints().required[child], worker);
  for (;;) {
    score::Move best{kNoNode, 0};
    for (const score::Move& move : family->improving) {
      if (move.gain > best.gain && position[move.parent] < position[child] &&
          !family->has(move.parent))
        best = move;
    }
    if (best.parent == kNoNode) return family;
    family = cache_.toggle(*family, best.parent, worker);
  }
}

std::vector<const score::Family*> OrderEvaluator::graph_of(const Order& wanted, Worker worker) {
  const Graph& required = search_.objective.constraints().required;
  const Order order =
      graph::topological_order(wanted, [&](Node node) { return NodeSpan(required[node]); });
  std::vector<std::uint32_t> position(order.size());
  for (std::uint32_t place = 0; place < order.size(); ++place) position[order[place]] = place;
  std::vector<const score::Family*> graph(order.size());
  const std::size_t shares = worker.can_fork() ? order.size() : 1;
  worker.for_each(shares, [&](std::size_t share, Worker member) {
    for (std::size_t child = share; child < graph.size(); child += shares) {
      graph[child] = grow(static_cast<Node>(child), position, member);
    }
  });
  return graph;
}

// In batches, so that the cache stays bounded and a search that is stopped has a graph to show.
std::vector<double> OrderEvaluator::evaluate(const std::vector<Order>& orders, bool begins_run) {
  constexpr std::size_t kBatch = 64;  // fixed, so that threads change no result
  Incumbent& incumbent = search_.incumbent;
  std::vector<double> scores;
  double best_score = score::kNoScore;
  while (scores.size() < orders.size()) {
    const bool is_first = begins_run && scores.empty();
    std::vector<std::vector<const score::Family*>> graphs(
        is_first ? 1 : std::min(kBatch, orders.size() - scores.size()));
    search_.worker.for_each(graphs.size(), [&](std::size_t index, Worker worker) {
      graphs[index] = graph_of(orders[scores.size() + index], worker);
    });
    const std::vector<const score::Family*>* best = nullptr;
    for (const std::vector<const score::Family*>& graph : graphs) {
      scores.push_back(total_score(graph));
      if (scores.back() > best_score) best_score = scores.back(), best = &graph;
    }
    if (best != nullptr) {
      copy_parents(*best, latest_best_);
      if (is_first) {
        incumbent.begin_run(*best);
      } else {
        incumbent.trace(*best);
      }
    }
    incumbent.current_run().steps += graphs.size();
    cache_.trim({});
  }
  return scores;
}

void require_room_for(const Search& search, const PopulationOptions& options,
                      double bytes_per_pair) {
  constexpr double kBytesPerNode = 32;  // a particle's three arrays and its order, the most of any
  const auto nodes = static_cast<double>(search.objective.node_count());
  const auto population = static_cast<double>(options.population);
  const double bytes = nodes * (population * kBytesPerNode + nodes * bytes_per_pair);
  if (bytes > search.max_bytes) throw TooLarge{TooLarge::Job::population, population, bytes};
}

void run(const Search& search, const K2Options& options) {
  const auto evaluate = [&](const Order& order) { OrderEvaluator(search).evaluate({order}, true); };
  if (!options.order.empty()) return evaluate(options.order);
  with_fallback(search, [&](const Graph& climbed) { evaluate(graph::topological_order(climbed)); });
}

}  // namespace pgmkit::learn::search
