// K2GA (Larrañaga et al. 1996): a genetic algorithm over orders, with K2 as their fitness.
#include <algorithm>
#include <utility>

#include "learn/search/order_evaluator.hpp"

namespace pgmkit::learn::search {
namespace {

constexpr double kMutationRate = 0.7;  // a rule of thumb

// Cycle crossover: each node keeps the position that it has in one of the two parents.
Order cross(const Order& first, const Order& second, Random& random) {
  std::vector<std::size_t> place_in_first(first.size());
  for (std::size_t place = 0; place < first.size(); ++place) place_in_first[first[place]] = place;
  Order child(first.size(), kNoNode);
  for (std::size_t start = 0; start < child.size(); ++start) {
    const Order& donor = random.below(2) == 0 ? first : second;
    for (std::size_t place = start; child[place] == kNoNode;
         place = place_in_first[second[place]]) {
      child[place] = donor[place];
    }
  }
  return child;
}

// Displacement: a stretch of the order, usually a short one, moves elsewhere.
void mutate(Order& order, Random& random) {
  const auto [first, last] = std::minmax({random.below(order.size()), random.below(order.size())});
  std::size_t length = 1;
  while (length < last - first && random.below(2) == 0) ++length;
  const std::size_t middle = random.below(2) == 0 ? first + length : last + 1 - length;
  std::rotate(order.begin() + first, order.begin() + middle, order.begin() + last + 1);
}

struct ScoredOrder {
  double fitness;
  Order order;
};

}  // namespace

void run(const Search& search, const GeneticOptions& options) {
  require_room_for(search, options);
  OrderEvaluator evaluator(search);
  Random random(search.seed);
  for_each_run(search, options.restarts, 0, [&](std::uint64_t) {
    std::vector<ScoredOrder> population;  // fittest first
    const auto by_tournament = [&]() -> const Order& {
      return population[std::min(
                            {random.below(population.size()), random.below(population.size())})]
          .order;
    };
    for (std::uint64_t generation = 0; generation < options.generations; ++generation) {
      std::vector<Order> children;
      while (children.size() < options.population) {
        search.worker.checkpoint();
        if (generation == 0) {
          children.push_back(random_order(search.objective.node_count(), random));
          continue;
        }
        const Order& mother = by_tournament();
        const Order& father = by_tournament();
        children.push_back(cross(mother, father, random));
        if (random.uniform() < kMutationRate) mutate(children.back(), random);
      }
      const std::vector<double> fitness = evaluator.evaluate(children, generation == 0);
      // Children go first, so that one that ties with an elder replaces it and the search drifts.
      std::vector<ScoredOrder> everyone;
      for (std::size_t index = 0; index < children.size(); ++index) {
        everyone.push_back({fitness[index], std::move(children[index])});
      }
      std::ranges::move(population, std::back_inserter(everyone));
      std::ranges::stable_sort(everyone, std::greater{}, &ScoredOrder::fitness);
      const auto twins = std::ranges::unique(everyone, {}, &ScoredOrder::fitness);
      everyone.resize(std::min<std::size_t>(twins.begin() - everyone.begin(), options.population));
      population = std::move(everyone);
    }
  });
}

}  // namespace pgmkit::learn::search
