// Given an order, each node picks its parents from all its predecessors in one go. First orders
// come from searches with the surrogate's quick scores, and then nodes slide past their children or
// parents.
#include "learn/search/choosing_search.hpp"

#include <algorithm>
#include <limits>
#include <utility>

#include "base/random.hpp"
#include "learn/search/hill_climb.hpp"
#include "learn/search/parent_picker.hpp"

namespace pgmkit::learn::search {
namespace {

using Choice = score::ParentChooser::Choice;

constexpr std::size_t kMaxPassed = 8;  // relatives on either side, in one slide
// The default effort. These are rules of thumb.
constexpr std::uint64_t kUsualRestarts = 3, kSurrogateStepsPerNode = 3;
constexpr score::Work kSlidingWork = 1'000'000'000;

class ChoosingSearch {
 public:
  ChoosingSearch(const Search& search, score::ParentChooser& chooser)
      : search_(search),
        picker_(search.objective, chooser),
        nodes_(search.objective.node_count()),
        chance_gain_(chooser.chance_gain()),
        random_(search.seed) {
    adopt_best();
    search.incumbent.begin_run(view());
  }

  score::Work work = 0;

  // Every node starts from its parents in the graph, and then picks among all its predecessors.
  void settle_like(const Graph& graph, score::Offer offer) {
    order_ = graph::topological_order(graph);
    std::vector<Choice> next(nodes_);
    search_.worker.for_each(nodes_, [&](std::size_t node, Worker worker) {
      next[node] = picker_.pick(static_cast<Node>(node), graph[node], score::Offer::family, worker);
    });
    choices_ = std::move(next);
    search_.incumbent.offer(view());
    try {
      search_.worker.for_each(nodes_, [&](std::size_t place, Worker worker) {
        Choice wider = picker_.pick(order_[place], before(place, kNoNode), offer, worker);
        if (wider.score > choices_[order_[place]].score) choices_[order_[place]] = std::move(wider);
      });
    } catch (...) {
      search_.incumbent.offer(view());
      throw;
    }
    search_.incumbent.trace(view());
  }

  void adopt_best() {
    const Incumbent& incumbent = search_.incumbent;
    order_ = graph::topological_order(incumbent.best_graph());
    choices_.clear();
    for (Node node = 0; node < nodes_; ++node) {
      choices_.push_back({incumbent.best_graph()[node], {}, incumbent.best_scores()[node], 0});
    }
  }

  // From an order that keeps only the required arcs.
  void restart() {
    const Graph& required = search_.objective.constraints().required;
    const auto parents_of = [&](Node node) -> const NodeSet& { return required[node]; };
    order_ = graph::topological_order(random_order(nodes_, random_), parents_of);
    search_.worker.for_each(nodes_, [&](std::size_t place, Worker worker) {
      choices_[order_[place]] =
          picker_.pick(order_[place], before(place, kNoNode), score::Offer::screened, worker);
    });
    for (const Choice& choice : choices_) work += choice.work;
    search_.incumbent.begin_run(view());
  }

  // Until two sweeps in a row bring nothing, as nodes that do not gain still drift.
  void climb(std::uint64_t max_steps, score::Work max_work) {
    Incumbent& incumbent = search_.incumbent;
    for (std::size_t idle = 0; idle < 2 * nodes_;) {
      for (const Node node : random_order(nodes_, random_)) {
        if (work >= max_work) return;
        if (incumbent.current_run().steps >= max_steps) {
          incumbent.reached_max_steps = true;
          return;
        }
        ++incumbent.current_run().steps;
        idle = slide(node) ? 0 : idle + 1;
        if (idle == 0) incumbent.trace(view());
      }
    }
  }

 private:
  // A place for the sliding node, just beyond one more of its relatives.
  struct Stop {
    std::size_t place;  // it goes before the node that is there now
    Node passed;        // kNoNode for the stop that passes none
    bool is_later;
    Choice own{}, theirs{};
  };

  std::vector<Stop> stops_of(Node node, std::size_t from) const {
    const score::Objective& objective = search_.objective;
    std::vector<Stop> stops{{nodes_, kNoNode, true}};
    for (std::size_t place = from + 1; place < nodes_; ++place) {
      const Node other = order_[place];
      if (!contains(choices_[other].parents, node)) continue;
      stops.back().place = place;
      if (stops.size() > kMaxPassed || objective.is_required(node, other)) break;
      stops.push_back({nodes_, other, true});
    }
    for (std::size_t place = from, passed = 0; place-- > 0 && passed < kMaxPassed;) {
      const Node other = order_[place];
      if (!contains(choices_[node].parents, other)) continue;
      if (objective.is_required(other, node)) break;
      stops.push_back({place, other, false});
      ++passed;
    }
    return stops;
  }

  static double more_parents(const Choice& next, const Choice& former) {
    return static_cast<double>(next.parents.size()) - static_cast<double>(former.parents.size());
  }

  // Returns whether the score rose.
  bool slide(Node node) {
    const std::size_t from = place_of(node);
    std::vector<Stop> stops = stops_of(node, from);
    search_.worker.for_each(2 * stops.size(), [&](std::size_t index, Worker worker) {
      Stop& stop = stops[index / 2];
      if (index % 2 == 0) {
        stop.own = picker_.pick(node, before(stop.place, node), score::Offer::screened, worker);
      } else if (stop.passed != kNoNode) {
        NodeSet offered = before(place_of(stop.passed), node);
        if (!stop.is_later) offered.push_back(node);
        stop.theirs = picker_.pick(stop.passed, std::move(offered), score::Offer::screened, worker);
      }
    });
    const Stop* best = nullptr;
    double most = search_.incumbent.min_progress(), by_side[2] = {0, 0}, added[2] = {0, 0};
    for (Stop& stop : stops) {
      work += stop.own.work + stop.theirs.work;
      if (stop.passed != kNoNode) {
        const Choice& former = choices_[stop.passed];
        if (!stop.is_later && stop.theirs.score < former.score) stop.theirs = former;
        by_side[stop.is_later] += stop.theirs.score - former.score;
        added[stop.is_later] += more_parents(stop.theirs, former);
      }
      // Slides offer each node many sets of candidates, so new arcs must beat chance once more.
      const double arcs = added[stop.is_later] + more_parents(stop.own, choices_[node]);
      const double gain = by_side[stop.is_later] + stop.own.score - choices_[node].score -
                          std::max(arcs, 0.0) * chance_gain_;
      if (gain > most) most = gain, best = &stop;
    }
    if (!best) {
      drift(node, stops[0].place);
      return false;
    }
    for (const Stop& stop : std::span(std::as_const(stops).data(), best + 1)) {
      if (stop.passed != kNoNode && stop.is_later == best->is_later) {
        choices_[stop.passed] = stop.theirs;
      }
    }
    choices_[node] = best->own;
    move(node, best->place);
    return true;
  }

  // To anywhere between its last parent and `latest`.
  void drift(Node node, std::size_t latest) {
    std::size_t earliest = place_of(node);
    while (earliest > 0 && !contains(choices_[node].parents, order_[earliest - 1])) --earliest;
    move(node, earliest + random_.below(latest - earliest + 1));
  }

  void move(Node node, std::size_t place) {
    const std::size_t from = place_of(node);
    order_.erase(order_.begin() + from);
    order_.insert(order_.begin() + (place - (place > from)), node);
  }

  std::size_t place_of(Node node) const { return std::ranges::find(order_, node) - order_.begin(); }

  NodeSet before(std::size_t place, Node but) const {
    NodeSet nodes(order_.begin(), order_.begin() + place);
    std::erase(nodes, but);
    return nodes;
  }

  // For the incumbent, which reads only these fields.
  std::span<const score::Family* const> view() {
    families_.resize(nodes_);
    pointers_.clear();
    for (Node node = 0; node < nodes_; ++node) {
      score::Family& family = families_[node];
      family.child = node;
      family.parents = choices_[node].parents;
      family.score = choices_[node].score;
      pointers_.push_back(&family);
    }
    return pointers_;
  }

  const Search& search_;
  const ParentPicker picker_;
  const std::size_t nodes_;
  const double chance_gain_;
  Random random_;
  std::vector<Node> order_;
  std::vector<Choice> choices_;  // by node
  std::vector<score::Family> families_;
  std::vector<const score::Family*> pointers_;
};

// The graphs that a hill climb and then a short order search find with the surrogate's scores.
void follow_guide(const Search& search, score::LocalScorer& surrogate, ChoosingSearch& state) {
  const score::Objective& objective = search.objective;
  const score::Objective rough(surrogate, objective.constraints(), objective.prior(),
                               search.worker);
  // The surrogate may have no score for the many parents that a start graph can have.
  const Graph& start = objective.constraints().required;
  std::vector<double> scores;
  for (Node child = 0; child < start.size(); ++child) {
    scores.push_back(rough.score(child, start[child], search.worker));
    if (scores.back() == score::kNoScore) return;
  }
  const Run clock(1);
  Incumbent aside(clock, start, scores);
  const Search by_surrogate = search.with(rough).with(aside);
  climb_from_best(by_surrogate, kNoStepLimit);
  state.settle_like(aside.best_graph(), score::Offer::thorough);
  const Graph climbed = aside.best_graph();
  order_search(by_surrogate,
               {0, aside.current_run().steps + kSurrogateStepsPerNode * start.size()});
  if (aside.best_graph() != climbed) state.settle_like(aside.best_graph(), score::Offer::screened);
}

}  // namespace

void choosing_search(const Search& search, score::ParentChooser& chooser,
                     const OrderOptions& options) {
  constexpr score::Work kNoLimit = std::numeric_limits<score::Work>::max();
  ChoosingSearch state(search, chooser);
  const Graph start = search.incumbent.best_graph();
  if (start != search.objective.constraints().required)
    state.settle_like(start, score::Offer::screened);
  follow_guide(search, *chooser.surrogate(), state);
  state.adopt_best();

  const score::Work max_work = options.restarts ? kNoLimit : kSlidingWork;
  state.climb(options.max_steps, max_work);
  for (std::uint64_t run = 0; run < options.restarts.value_or(kUsualRestarts); ++run) {
    if (state.work >= max_work / 2) break;
    state.restart();
    state.climb(options.max_steps, max_work);
  }
  if (options.restarts || !search.has_time_limit) return;
  // Up to here a time limit has changed nothing, so more time can only add to that result.
  for (state.adopt_best();; state.restart()) state.climb(options.max_steps, kNoLimit);
}

}  // namespace pgmkit::learn::search
