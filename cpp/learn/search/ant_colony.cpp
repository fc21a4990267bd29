// ChainACO (Wu, McCall & Corne 2010). Ants walk through the nodes; a walk is judged cheaply, as the
// chain in which each node's one parent is the node before; the best walks go to K2 as orders.
// A chain scores the same backwards, so its trail cannot learn what comes first. A second trail,
// laid along the arcs of K2's best graph, holds a node back until its parents have been visited.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "learn/search/order_evaluator.hpp"

namespace pgmkit::learn::search {
namespace {

// Rules of thumb. The least desirability keeps every step possible.
constexpr double kEvaporation = 0.3, kMinDesirability = 0.1;
constexpr std::size_t kAntsPerOrder = 2;

class Colony {
 public:
  static constexpr double kBytesPerPair = 4 * sizeof(double);

  Colony(const std::vector<const score::Family*>& smallest, Worker worker)
      : nodes_(smallest.size()), worker_(worker) {
    while (links_.size() <= nodes_) {
      worker_.checkpoint();
      links_.emplace_back(nodes_);
    }
    for (const score::Family* family : smallest) {
      for (const score::Move& move : family->improving)
        link(move.parent, family->child).gain = move.gain;
    }
    for (std::vector<Link>& row : links_) {
      worker_.checkpoint();
      const double best = std::ranges::max(row, {}, &Link::gain).gain;
      for (Link& to : row) to.desirability = kMinDesirability + (best > 0 ? to.gain / best : 0);
    }
  }

  void forget() {
    for_each_link([](Link& each, Node) { each.chain_trail = each.parent_trail = 0; });
    held_back_.assign(nodes_, 0);
  }

  Order walk(Random random, Worker worker) {
    Order order(nodes_);
    std::iota(order.begin(), order.end(), 0);
    std::vector<double> held_back = held_back_, readiness(nodes_), cumulative(nodes_);
    std::ranges::transform(held_back, readiness.begin(), [&](double x) { return readiness_at(x); });
    for (std::size_t step = 0, from = nodes_; step < nodes_; from = order[step++]) {
      if (step % 256 == 255) worker.checkpoint();
      double sum = 0;
      for (std::size_t place = step; place < nodes_; ++place) {
        const Node to = order[place];
        const Link& next = link(from, to);
        if (next.parent_trail > 0) readiness[to] = readiness_at(held_back[to] -= next.parent_trail);
        cumulative[place] = sum += (1 + next.chain_trail) * next.desirability * readiness[to];
      }
      const auto chosen =
          std::upper_bound(cumulative.begin() + step, cumulative.end() - 1, random.uniform() * sum);
      std::swap(order[step], order[chosen - cumulative.begin()]);
    }
    return order;
  }

  double chain_gain(const Order& order) {
    double sum = 0;
    for (std::size_t step = 1; step < nodes_; ++step)
      sum += link(order[step - 1], order[step]).gain;
    return sum;
  }

  // Both trails stay between 0 and 1, so the ants never stop exploring.
  void reinforce(const Order& chain, const Graph& graph) {
    const auto fade = [&](double& trail) { trail = trail < 0.01 ? 0 : trail * (1 - kEvaporation); };
    for_each_link([&](Link& each, Node) { fade(each.chain_trail), fade(each.parent_trail); });
    for (std::size_t step = 0, from = nodes_; step < nodes_; from = chain[step++]) {
      link(from, chain[step]).chain_trail += kEvaporation;
    }
    for (Node child = 0; child < nodes_; ++child) {
      for (const Node parent : graph[child]) link(parent, child).parent_trail += kEvaporation;
    }
    held_back_.assign(nodes_, 0);
    for_each_link([&](Link& each, Node to) { held_back_[to] += each.parent_trail; });
  }

 private:
  struct Link {
    double gain = 0, desirability = 0, chain_trail = 0, parent_trail = 0;
  };

  // The links from `nodes_` leave the nest, where every walk starts.
  Link& link(std::size_t from, std::size_t to) { return links_[from][to]; }

  template <class Visit>
  void for_each_link(Visit visit) {
    for (std::vector<Link>& row : links_) {
      worker_.checkpoint();
      for (Node to = 0; to < nodes_; ++to) visit(row[to], to);
    }
  }

  // Strong enough that a walk goes against only an arc or two, whatever the size of the graph.
  double readiness_at(double held_back) const {
    return std::pow(2 * static_cast<double>(nodes_), -std::min(held_back, 1.0));
  }

  std::size_t nodes_;
  Worker worker_;
  std::vector<std::vector<Link>> links_;
  std::vector<double> held_back_;  // by node, the sum of the trails from its parents
};

}  // namespace

void run(const Search& search, const AntColonyOptions& options) {
  require_room_for(search, options, Colony::kBytesPerPair);
  OrderEvaluator evaluator(search);
  Colony colony(evaluator.smallest_families(), search.worker);
  Random random(search.seed);
  for_each_run(search, options.restarts, 0, [&](std::uint64_t) {
    colony.forget();
    Graph best_graph;
    double best_score = score::kNoScore;
    for (std::uint64_t generation = 0; generation < options.generations; ++generation) {
      const std::uint64_t seed = random.next();
      std::vector<std::pair<double, Order>> walks(options.population);
      search.worker.for_each(walks.size(), [&](std::size_t ant, Worker worker) {
        walks[ant].second = colony.walk(Random(seed, ant), worker);
        walks[ant].first = colony.chain_gain(walks[ant].second);
      });
      std::ranges::sort(walks, std::greater{});
      std::vector<Order> orders;
      for (std::size_t ant = 0; ant * kAntsPerOrder < walks.size(); ++ant)
        orders.push_back(walks[ant].second);
      const double score = std::ranges::max(evaluator.evaluate(orders, generation == 0));
      if (score >= best_score - search.incumbent.tolerance()) {
        best_score = score;
        best_graph = evaluator.latest_best();
      }
      colony.reinforce(orders.front(), best_graph);
    }
  });
}

}  // namespace pgmkit::learn::search
