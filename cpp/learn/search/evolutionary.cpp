// HEA (Wong & Leung 2004): evolutionary programming over the DAGs whose arcs pass low-order tests.
#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "base/random.hpp"
#include "base/too_large.hpp"
#include "learn/search/arc_state.hpp"
#include "learn/search/searches.hpp"

namespace pgmkit::learn::search {
namespace {

constexpr std::size_t kOpponents = 7;  // in a tournament; a rule of thumb
constexpr double kCutoffStep = 0.02;   // a rule of thumb

struct Individual {
  std::vector<const score::Family*> families;
  double cutoff = 0;  // its arcs join pairs whose p-values are at most this
  double score = 0;
};

// The nodes of a directed cycle through `start`, or none.
std::vector<Node> cycle_through(Node start, const Individual& graph) {
  std::vector<Node> below(graph.families.size(), kNoNode), cycle;
  for (std::vector<Node> stack{start}; !stack.empty() && below[start] == kNoNode;) {
    const Node node = stack.back();
    stack.pop_back();
    for (const Node parent : graph.families[node]->parents) {
      if (below[parent] != kNoNode) continue;
      below[parent] = node;
      stack.push_back(parent);
    }
  }
  for (Node node = below[start]; node != kNoNode; node = node == start ? kNoNode : below[node]) {
    cycle.push_back(node);
  }
  return cycle;
}

// Takes the donor's families that score better. One that closes a cycle brings the donor's families
// along that cycle with it, and they stay if together they gain. Returns whether any did.
bool merge(Individual& own, const Individual& donor, double tolerance, Worker worker) {
  const auto gain_at = [&](Node node) {
    return donor.families[node]->score - own.families[node]->score;
  };
  std::vector<Node> better;
  for (Node node = 0; node < own.families.size(); ++node) {
    if (gain_at(node) > tolerance) better.push_back(node);
  }
  std::ranges::stable_sort(better, std::greater{}, gain_at);
  bool has_gained = false;
  for (const Node first : better) {
    worker.checkpoint();
    std::vector<const score::Family*> replaced;
    double gain = 0;
    const auto take = [&](Node node) {
      if (own.families[node] == donor.families[node]) return;
      gain += gain_at(node);
      replaced.push_back(std::exchange(own.families[node], donor.families[node]));
    };
    take(first);
    for (std::size_t next = 0; next < replaced.size();) {
      const std::vector<Node> cycle = cycle_through(replaced[next]->child, own);
      std::ranges::for_each(cycle, take);
      next += cycle.empty();
    }
    has_gained |= gain > tolerance;
    if (gain > tolerance) continue;
    for (const score::Family* family : replaced) own.families[family->child] = family;
  }
  if (has_gained) own.cutoff = std::max(own.cutoff, donor.cutoff);
  return has_gained;
}

// Changes single arcs of one individual, within its cutoff and the constraints.
class Mutator {
 public:
  Mutator(Individual& graph, score::FamilyCache& cache, const EvolutionaryOptions& options,
          Random& random, Worker worker)
      : graph_(graph), cache_(cache), options_(options), random_(random), worker_(worker) {}

  void add_random_arcs() {
    for (const Node child : random_order(node_count(), random_)) add_gainful(child);
  }

  void mutate() {
    graph_.cutoff += (2 * random_.uniform() - 1) * std::min(kCutoffStep, options_.max_cutoff);
    graph_.cutoff = std::clamp(graph_.cutoff, 0.0, options_.max_cutoff);
    for (Node child = 0; child < node_count(); ++child) {
      for (const Node parent : family(child).parents) {
        if (!passes(parent, child)) remove(parent, child);
      }
    }
    do {
      change_near(static_cast<Node>(random_.below(node_count())));
    } while (random_.below(3) > 0);
  }

 private:
  std::size_t node_count() const { return graph_.families.size(); }
  const score::Family& family(Node child) const { return *graph_.families[child]; }
  bool passes(Node parent, Node child) const {
    return options_.p_values[child * node_count() + parent] <= graph_.cutoff;
  }

  void change_near(Node child) {
    const NodeSpan parents = family(child).parents;
    const std::size_t kind = random_.below(4);
    if (parents.empty() || kind == 0) return add_gainful(child);
    const Node parent = parents[random_.below(parents.size())];
    if (!remove(parent, child)) return;
    if (kind == 1) return add_gainful(child);  // moves the arc
    if (kind == 2 && !add(child, parent)) add(parent, child);
  }

  // The paper guides some additions by a table of single arcs' scores. Here the family's own gains
  // are at hand, and the better of two is taken.
  void add_gainful(Node child) {
    std::vector<score::Move> open;
    std::ranges::copy_if(family(child).improving, std::back_inserter(open),
                         [&](const score::Move& move) {
                           return passes(move.parent, child) && !family(child).has(move.parent);
                         });
    if (open.empty()) return;
    const score::Move &first = open[random_.below(open.size())],
                      &second = open[random_.below(open.size())];
    add((second.gain > first.gain + cache_.tolerance() ? second : first).parent, child);
  }

  bool add(Node parent, Node child) {
    const score::Objective& objective = cache_.objective();
    const score::Family* before = graph_.families[child];
    if (!objective.allows(parent, child) || !objective.has_room(child, before->parents) ||
        !toggle(parent, child)) {
      return false;
    }
    if (!cycle_through(child, graph_).empty()) graph_.families[child] = before;
    return graph_.families[child] != before;
  }

  bool remove(Node parent, Node child) {
    return !cache_.objective().is_required(parent, child) && toggle(parent, child);
  }

  bool toggle(Node parent, Node child) {
    const score::Family* next = cache_.toggle(family(child), parent, worker_);
    if (next->score != score::kNoScore) graph_.families[child] = next;
    return next->score != score::kNoScore;
  }

  Individual& graph_;
  score::FamilyCache& cache_;
  const EvolutionaryOptions& options_;
  Random& random_;
  Worker worker_;
};

// Each meets some others at random. Those with most wins come first, led by the very best.
void rank_by_tournament(std::vector<Individual>& everyone, Random& random) {
  std::ranges::stable_sort(everyone, std::greater{}, &Individual::score);
  std::vector<std::pair<std::size_t, Individual>> results;
  for (std::size_t rank = 0; rank < everyone.size(); ++rank) {
    std::size_t wins = 0;
    for (std::size_t bout = 0; bout < kOpponents; ++bout) {
      wins += rank <= random.below(everyone.size());
    }
    results.emplace_back(wins, std::move(everyone[rank]));
  }
  std::ranges::stable_sort(results, std::greater{}, [](const auto& entry) { return entry.first; });
  for (std::size_t rank = 0; rank < everyone.size(); ++rank) {
    everyone[rank] = std::move(results[rank].second);
  }
}

}  // namespace

void run(const Search& search, const EvolutionaryOptions& options) {
  require_room_for(search, options);
  Incumbent& incumbent = search.incumbent;
  const std::size_t size = options.population;
  const Graph start = incumbent.best_graph();
  score::FamilyCache cache(search.objective, score::FamilyCache::Detail::improving_list,
                           incumbent.tolerance(), search.cache_bytes, search.worker);
  Random chance(search.seed);
  for_each_run(search, options.restarts, 0, [&](std::uint64_t) {
    // The living, and then those that the last selection dropped, which are the donors.
    std::vector<Individual> everyone(2 * size, {families_of(start, cache, search.worker)});
    incumbent.begin_run(everyone[0].families);
    std::uint64_t idle = 0;
    for (std::uint64_t generation = 0; generation < options.generations; ++generation) {
      std::vector<Individual> offspring(size);
      const std::uint64_t seed = chance.next();
      search.worker.for_each(size, [&](std::size_t index, Worker worker) {
        Random random(seed, index);
        Individual& child = offspring[index] = everyone[index];
        Mutator mutator(child, cache, options, random, worker);
        if (generation == 0) {
          child.cutoff = random.uniform() * options.max_cutoff;
          mutator.add_random_arcs();
        } else if (random.below(2) == 0 ||
                   !merge(child, everyone[size + random.below(size)], cache.tolerance(), worker)) {
          mutator.mutate();
        }
        child.score = total_score(child.families);
      });
      if (generation == 0) std::ranges::copy(offspring, everyone.begin());
      std::ranges::move(offspring, everyone.begin() + static_cast<std::ptrdiff_t>(size));
      rank_by_tournament(everyone, chance);
      const double before = incumbent.current_run().best_score;
      ++incumbent.current_run().steps;
      idle = incumbent.trace(everyone[0].families) > before + cache.tolerance() ? 0 : idle + 1;
      if (idle >= options.patience) return;
      cache.trim_to([&](const score::FamilyCache::Keep& keep) {
        for (Individual& one : everyone) keep(one.families);
      });
    }
    incumbent.reached_max_steps = true;
  });
}

}  // namespace pgmkit::learn::search
