// ChainACO (Wu, McCall & Corne 2010). Ants walk through the nodes; a walk is judged cheaply, as the
// chain in which each node's one parent is the node before; the best walks go to K2 as orders.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "search/order_evaluator.hpp"

namespace pgmkit {
namespace {

constexpr double kEvaporation = 0.1;
constexpr std::size_t kAntsPerOrder = 2;

class Colony {
 public:
  // Row `nodes` of the matrices is the nest, from which a walk starts.
  explicit Colony(const std::vector<const Family*>& smallest)
      : nodes_(smallest.size()),
        gains_((nodes_ + 1) * nodes_),
        appeal_(gains_.size()),
        pheromone_(gains_.size()) {
    for (const Family* family : smallest) {
      for (const Move& move : family->improving)
        gains_[link(move.parent, family->child)] = move.gain;
    }
    for (std::size_t from = 0; from <= nodes_; ++from) {
      const double best =
          *std::max_element(&gains_[link(from, 0)], &gains_[link(from, 0)] + nodes_);
      for (std::size_t to = link(from, 0); to < link(from + 1, 0); ++to) {
        appeal_[to] = 1 / static_cast<double>(nodes_) + (best > 0 ? gains_[to] / best : 0);
      }
    }
  }

  void forget() { std::ranges::fill(pheromone_, 1.0); }

  Order walk(Random random) const {
    Order order(nodes_);
    std::iota(order.begin(), order.end(), 0);
    std::vector<double> cumulative(nodes_);
    for (std::size_t step = 0, from = nodes_; step < nodes_; from = order[step++]) {
      double sum = 0;
      for (std::size_t place = step; place < nodes_; ++place) {
        cumulative[place] = sum +=
            pheromone_[link(from, order[place])] * appeal_[link(from, order[place])];
      }
      const auto chosen =
          std::upper_bound(cumulative.begin() + step, cumulative.end() - 1, random.uniform() * sum);
      std::swap(order[step], order[chosen - cumulative.begin()]);
    }
    return order;
  }

  double chain_gain(const Order& order) const {
    double sum = 0;
    for (std::size_t step = 1; step < nodes_; ++step)
      sum += gains_[link(order[step - 1], order[step])];
    return sum;
  }

  // Pheromone stays between fixed limits, as in the MAX-MIN ant system, so the ants keep exploring.
  void reinforce(const Order& order) {
    const double most = std::pow(static_cast<double>(nodes_), 2);
    for (double& level : pheromone_) level += kEvaporation * (1 - level);
    for (std::size_t step = 0, from = nodes_; step < nodes_; from = order[step++]) {
      pheromone_[link(from, order[step])] += kEvaporation * most;
    }
  }

 private:
  std::size_t link(std::size_t from, std::size_t to) const { return from * nodes_ + to; }

  std::size_t nodes_;
  std::vector<double> gains_, appeal_, pheromone_;
};

}  // namespace

void run(const Search& search, const AntColonyOptions& options) {
  OrderEvaluator evaluator(search);
  Colony colony(evaluator.smallest_families());
  Random random(search.seed);
  for_each_run(search, options.restarts, 0, [&](std::uint64_t) {
    colony.forget();
    Order best;
    double best_score = kNoScore;
    for (std::uint64_t generation = 0; generation < options.generations; ++generation) {
      const std::uint64_t seed = random.next();
      std::vector<std::pair<double, Order>> walks(options.population);
      search.worker.for_each(walks.size(), [&](std::size_t ant, Worker) {
        walks[ant].second = colony.walk(Random(seed, ant));
        walks[ant].first = colony.chain_gain(walks[ant].second);
      });
      std::ranges::sort(walks, std::greater{});
      std::vector<Order> orders;
      for (std::size_t ant = 0; ant * kAntsPerOrder < walks.size(); ++ant)
        orders.push_back(walks[ant].second);
      const std::vector<double> scores = evaluator.evaluate(orders, generation == 0);
      if (const auto top = std::ranges::max_element(scores); *top >= best_score) {
        best_score = *top;
        best = orders[top - scores.begin()];
      }
      colony.reinforce(best);
    }
  });
}

}  // namespace pgmkit
