// Ordering-based search (Teyssier & Koller 2005): tabu search over adjacent swaps, in which each
// node takes the first of its ranked families that the order allows.
#include <algorithm>
#include <unordered_map>

#include "learn/search/hill_climb.hpp"
#include "learn/search/listed_graph.hpp"

namespace pgmkit::learn::search {
namespace {

// A node's candidates are its Markov blanket in the best graph so far, then its best single
// parents.
score::ParentSets sparse_parent_sets(const Search& search, const ObsOptions& options) {
  const score::Objective& objective = search.objective;
  const std::size_t nodes = objective.node_count();
  std::vector<std::vector<std::uint8_t>> closeness(nodes, std::vector<std::uint8_t>(nodes));
  for (Node child = 0; child < nodes; ++child) {
    for (const Node parent : search.incumbent.best_graph()[child]) {
      closeness[child][parent] = closeness[parent][child] = 2;
      for (const Node spouse : search.incumbent.best_graph()[child]) {
        closeness[parent][spouse] = std::max<std::uint8_t>(closeness[parent][spouse], 1);
      }
    }
  }
  score::Constraints constraints = objective.constraints();
  std::vector<std::uint8_t> allowed(nodes * nodes);
  search.worker.for_each(nodes, [&](std::size_t child, Worker worker) {
    std::vector<double> gains(nodes);
    const NodeSet& required = constraints.required[child];
    objective.score_moves(static_cast<Node>(child), required, score::kNoScore, gains, worker);
    std::vector<Node> ranking;
    for (Node node = 0; node < nodes; ++node) {
      if (gains[node] != score::kNoScore || closeness[child][node] == 2) ranking.push_back(node);
    }
    std::erase_if(ranking,
                  [&](Node node) { return !objective.allows(node, static_cast<Node>(child)); });
    std::ranges::stable_sort(ranking, std::greater{}, [&](Node node) {
      return std::pair(closeness[child][node], gains[node]);
    });
    ranking.resize(std::min<std::size_t>(ranking.size(), options.candidates));
    for (const Node node : ranking) allowed[child * nodes + node] = true;
    std::uint32_t& limit = constraints.max_parents[child];
    const std::size_t usual =
        std::max(required.size() + 4, search.incumbent.best_graph()[child].size() + 1);
    if (limit >= nodes) limit = static_cast<std::uint32_t>(usual);
  });
  constraints.allowed = allowed;
  return pruned_parent_sets(
      search, score::Objective(objective.scorer(), constraints, objective.prior(), search.worker));
}

// Swaps between nodes outside each other's lists change nothing, so a node makes them for free on
// its way to the nearest node that matters to it.
class SwapSearch {
 public:
  SwapSearch(const score::ParentSets& sets, const Search& search)
      : sets_(sets),
        search_(search),
        graph_(sets),
        related_(possible_parents(sets)),
        position_(sets.size()),
        version_(sets.size()),
        swaps_(2 * sets.size()) {
    const Graph parents = related_;
    for (Node child = 0; child < sets.size(); ++child) {
      for (const Node parent : parents[child]) {
        if (!contains(parents[parent], child)) related_[parent].push_back(child);
      }
    }
  }

  void run(std::vector<Node> order, std::uint64_t memory, std::uint64_t patience, Random& random) {
    start_from(std::move(order));
    Incumbent& incumbent = search_.incumbent;
    incumbent.begin_run(graph_.families());
    std::uint64_t& step = incumbent.current_run().steps;
    double below_best = 0;
    for (std::uint64_t idle = 0; idle <= patience; ++step) {
      search_.worker.checkpoint();
      const Swap* best = nullptr;
      std::size_t ties = 0;
      for (const Swap& swap : swaps_) {
        if (swap.gain == score::kNoScore ||
            (best && swap.gain < best->gain - incumbent.tolerance()))
          continue;
        const bool is_tabu = swap.last_step && step - *swap.last_step <= memory;
        if (is_tabu && swap.gain <= below_best + incumbent.tolerance()) continue;
        if (best && swap.gain > best->gain + incumbent.tolerance()) ties = 0;
        if (random.below(++ties) == 0) best = &swap;
      }
      if (best == nullptr) return;
      last_steps_[best->pair()] = step;
      const bool sets_record = best->gain > below_best + incumbent.tolerance();
      below_best = sets_record ? 0 : below_best - best->gain;
      idle = sets_record ? 0 : idle + 1;
      apply(*best, static_cast<std::size_t>(best - swaps_.data()) % 2 == 0);
      if (sets_record) incumbent.trace(graph_.families());
    }
  }

 private:
  struct Swap {
    Node earlier = kNoNode, later = kNoNode;
    std::uint64_t versions = 0;
    std::size_t earlier_choice = 0, later_choice = 0;
    double gain = score::kNoScore;
    std::optional<std::uint64_t> last_step = {};  // at which the two were swapped

    std::uint64_t pair() const {
      return std::uint64_t{std::min(earlier, later)} << 32 | std::max(earlier, later);
    }
  };

  void start_from(std::vector<Node> order) {
    order_ = feasible_order(sets_, std::move(order));
    for (std::uint32_t place = 0; place < order_.size(); ++place) position_[order_[place]] = place;
    for (const Node node : order_) {
      graph_.choose(
          node, sets_[node].first_within([&](Node x) { return position_[x] < position_[node]; }));
      ++version_[node];
    }
    last_steps_.clear();
    for (std::size_t slot = 0; slot < swaps_.size(); ++slot) refresh(slot);
  }

  // Slot 2v holds v's swap with the next related node, and slot 2v + 1 that with the one before.
  void refresh(std::size_t slot) {
    const auto node = static_cast<Node>(slot / 2);
    const bool rightwards = slot % 2 == 0;
    Node partner = kNoNode;
    std::uint32_t nearest = static_cast<std::uint32_t>(order_.size());
    for (const Node other : related_[node]) {
      // On the wrong side, the distance wraps round to a huge number.
      const std::uint32_t distance =
          rightwards ? position_[other] - position_[node] : position_[node] - position_[other];
      if (distance < nearest) nearest = distance, partner = other;
    }
    Swap& swap = swaps_[slot];
    if (partner == kNoNode) {
      swap = {};
      return;
    }
    const Node earlier = rightwards ? node : partner, later = rightwards ? partner : node;
    const std::uint64_t versions = version_[earlier] + version_[later];
    if (swap.earlier == earlier && swap.later == later && swap.versions == versions) return;
    swap = {earlier, later, versions, sets_[earlier].first_within([&](Node x) {
              return position_[x] < position_[earlier] || x == later;
            }),
            sets_[later].first_within(
                [&](Node x) { return position_[x] < position_[later] && x != earlier; },
                graph_.choice(later))};
    if (swap.later_choice == sets_[later].size()) return;
    swap.gain = (sets_[earlier].score(swap.earlier_choice) - graph_.families()[earlier]->score) +
                (sets_[later].score(swap.later_choice) - graph_.families()[later]->score);
    if (const auto known = last_steps_.find(swap.pair()); known != last_steps_.end()) {
      swap.last_step = known->second;
    }
  }

  void apply(const Swap swap, bool rightwards) {
    const std::uint32_t first = position_[swap.earlier], end = position_[swap.later] + 1;
    std::rotate(order_.begin() + first, order_.begin() + (rightwards ? first + 1 : end - 1),
                order_.begin() + end);
    for (std::uint32_t place = first; place < end; ++place) position_[order_[place]] = place;
    graph_.choose(swap.earlier, swap.earlier_choice);
    graph_.choose(swap.later, swap.later_choice);
    ++version_[swap.earlier];
    ++version_[swap.later];
    // Only the relatives of these two, which include each other, can tell that anything moved.
    for (const Node moved : {swap.earlier, swap.later}) {
      for (const Node node : related_[moved]) {
        refresh(2 * node);
        refresh(2 * node + 1);
      }
    }
  }

  const score::ParentSets& sets_;
  const Search& search_;
  ListedGraph graph_;
  Graph related_;
  std::vector<Node> order_;
  std::vector<std::uint32_t> position_;
  std::vector<std::uint64_t> version_;  // grows whenever a node's related predecessors change
  std::vector<Swap> swaps_;
  std::unordered_map<std::uint64_t, std::uint64_t> last_steps_;  // by pair
};

}  // namespace

void run(const Search& search, const ObsOptions& options) {
  if (search.listed == nullptr) climb_from_best(search, kNoStepLimit);
  const score::ParentSets sets = search.listed ? pruned_parent_sets(search, search.objective)
                                               : sparse_parent_sets(search, options);
  SwapSearch swaps(sets, search);
  Random random(search.seed);
  const std::uint64_t nodes = sets.size();
  // Rules of thumb, for options that were left out.
  constexpr std::uint64_t kRestarts = 9, kMemoryPerNode = 2, kPatiencePerNode = 10;
  for_each_run(search, options.restarts, kRestarts, [&](std::uint64_t index) {
    swaps.run(index == 0 ? graph::topological_order(search.incumbent.best_graph())
                         : random_order(nodes, random),
              options.memory.value_or(kMemoryPerNode * nodes),
              options.patience.value_or(kPatiencePerNode * nodes), random);
  });
}

}  // namespace pgmkit::learn::search
