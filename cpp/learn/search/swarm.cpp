// Particle swarm optimisation (Kennedy & Eberhart 1995) over orders. A particle has a key for each
// node, and stands for the order that sorts the keys.
#include <algorithm>
#include <numeric>

#include "learn/search/order_evaluator.hpp"

namespace pgmkit::learn::search {
namespace {

// The constriction coefficients of Clerc & Kennedy (2002).
constexpr double kInertia = 0.7298, kPull = 1.4962;

struct Particle {
  std::vector<double> keys, velocity, best_keys;
  double best_score = score::kNoScore;

  Particle(std::size_t nodes, Random& random) {
    for (std::size_t node = 0; node < nodes; ++node) {
      keys.push_back(random.uniform());
      velocity.push_back((random.uniform() - keys.back()) / 2);
    }
    best_keys = keys;
  }

  Order order() const {
    Order nodes(keys.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    std::ranges::stable_sort(nodes, {}, [&](Node node) { return keys[node]; });
    return nodes;
  }

  void fly_towards(const std::vector<double>& leader, Random& random) {
    for (std::size_t node = 0; node < keys.size(); ++node) {
      const double own_pull = kPull * random.uniform() * (best_keys[node] - keys[node]);
      const double social_pull = kPull * random.uniform() * (leader[node] - keys[node]);
      velocity[node] = std::clamp(kInertia * velocity[node] + own_pull + social_pull, -1.0, 1.0);
      keys[node] += velocity[node];
    }
  }
};

}  // namespace

void run(const Search& search, const SwarmOptions& options) {
  require_room_for(search, options);
  OrderEvaluator evaluator(search);
  Random random(search.seed);
  for_each_run(search, options.restarts, 0, [&](std::uint64_t) {
    std::vector<Particle> swarm;
    while (swarm.size() < options.population) {
      search.worker.checkpoint();
      swarm.emplace_back(search.objective.node_count(), random);
    }
    for (std::uint64_t generation = 0; generation < options.generations; ++generation) {
      std::vector<Order> orders(swarm.size());
      search.worker.for_each(
          swarm.size(), [&](std::size_t index, Worker) { orders[index] = swarm[index].order(); });
      const std::vector<double> scores = evaluator.evaluate(orders, generation == 0);
      for (std::size_t index = 0; index < swarm.size(); ++index) {
        if (scores[index] < swarm[index].best_score) continue;
        swarm[index].best_score = scores[index];
        swarm[index].best_keys = swarm[index].keys;
      }
      const Particle& leader = *std::ranges::max_element(swarm, {}, &Particle::best_score);
      for (Particle& particle : swarm) {
        search.worker.checkpoint();
        particle.fly_towards(leader.best_keys, random);
      }
    }
  });
}

}  // namespace pgmkit::learn::search
