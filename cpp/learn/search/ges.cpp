// Greedy equivalence search (Chickering 2002) with turning (Hauser & Bühlmann 2012), and then the
// escapes of XGES (Nazaret & Blei 2024).
#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "learn/search/class_state.hpp"
#include "learn/search/searches.hpp"

namespace pgmkit::learn::search {
namespace {

using Pair = std::pair<Node, Node>;

constexpr std::size_t kTrialsPerRound = 16;  // fixed, so that threads change no result
// Without a time limit, the escapes get this many times the effort of the climbs, and a little
// more.
constexpr score::Work kEscapeShare = 2, kEscapeBonus = 90'000'000;

// Each step finds the whole class again.
score::Work step_cost(const ClassState& state) {
  const score::Work nodes = state.dag().size();
  score::Work cost = nodes * (100 + nodes / 8);
  for (const NodeSet& parents : state.dag()) cost += parents.size() * (60 + 10 * parents.size());
  return cost;
}

score::Work turning_cost(const ClassState& state) { return 100 * state.undecided_turns(); }

// The joined pairs, starting with those whose edges earn least.
std::vector<Pair> weakest_first(const ClassState& state) {
  std::vector<std::pair<double, Pair>> losses;
  for (Node child = 0; child < state.dag().size(); ++child) {
    for (const Node parent : state.dag()[child]) {
      if (const auto deletion = state.cheapest_deletion(parent, child)) {
        // Rounded, so that the last digits of a score do not set the order.
        losses.emplace_back(std::round(-deletion->gain), Pair(parent, child));
      }
    }
  }
  std::ranges::sort(losses);
  std::vector<Pair> pairs;
  for (const auto& [loss, pair] : losses) pairs.push_back(pair);
  return pairs;
}

// Inserts only when nothing else gains, so that a wrong edge goes before others build on it.
std::optional<ClassMove> improve_deletions_first(ClassState& state, Worker worker,
                                                 Pair banned = {kNoNode, kNoNode}) {
  for (const Operator kind : {Operator::remove, Operator::turn}) {
    if (const auto move = state.improve(kind, worker)) return move;
  }
  return state.improve(Operator::insert, worker, banned);
}

class EquivalenceSearch {
 public:
  EquivalenceSearch(const Search& search, const GesOptions& options)
      : search_(search),
        options_(options),
        cache_(search.objective, score::FamilyCache::Detail::improving_list,
               search.incumbent.tolerance(), search.cache_bytes, search.worker) {}

  ClassState begin_run(const Graph& dag) {
    ClassState state(cache_, options_.experiments, dag, search_.worker);
    search_.incumbent.begin_run(state.families());
    return state;
  }

  // Forward, backward and turning, each as far as it goes, until none gains.
  void run_phases(ClassState& state) {
    for (bool may_insert = true; may_insert;) {
      while (step(state, Operator::insert)) {
      }
      may_insert = false;
      for (const Operator kind : {Operator::remove, Operator::turn}) {
        while (step(state, kind)) may_insert = true;
      }
    }
  }

  // It weighs every turn at every step, so it gives up where hubs make that too dear.
  void run_deletions_first(ClassState& state) {
    const score::Work allowance = kEscapeShare * effort() + kEscapeBonus;
    for (score::Work spent = 0; spent <= allowance || search_.has_time_limit;
         spent += turning_cost(state)) {
      if (!note_step(state, improve_deletions_first(state, search_.worker))) return;
    }
  }

  // Forces each edge out in turn and climbs without it, until a pass gains nothing. Strong edges
  // seldom give way, so without a time limit a pass ends once it has long been idle, and the next
  // tries only the edges where the graph has changed.
  void escape(ClassState& state) {
    const score::Work budget = (1 + kEscapeShare) * effort() + kEscapeBonus;
    std::vector<ClassState> trials(search_.worker.thread_count(), state);
    Graph tried;  // as it was when the last pass began
    for (bool has_gained = true; has_gained;) {
      has_gained = false;
      std::vector<Pair> pairs = weakest_first(state);
      if (!search_.has_time_limit && !tried.empty()) {
        const auto is_as_before = [&](Node node) { return state.dag()[node] == tried[node]; };
        std::erase_if(pairs, [&](Pair pair) {
          return is_as_before(pair.first) && is_as_before(pair.second);
        });
      }
      tried = state.dag();
      std::size_t last_gain = 0;
      for (std::size_t first = 0; first < pairs.size(); first += kTrialsPerRound) {
        if (!search_.has_time_limit) {
          if (effort() > budget) return;
          if (first - last_gain > 3 * kTrialsPerRound + pairs.size() / 4) break;
        }
        const std::size_t count = std::min(kTrialsPerRound, pairs.size() - first);
        if (try_without(std::span(pairs).subspan(first, count), state, trials)) {
          has_gained = true;
          last_gain = first;
        }
        state.trim_cache();
      }
    }
  }

 private:
  score::Work effort() const { return cache_.work() + step_work_; }

  // Few trials gain, so all run side by side, and those that do are made again one after another.
  bool try_without(std::span<const Pair> pairs, ClassState& state, std::span<ClassState> trials) {
    std::vector<std::uint8_t> gains(pairs.size());
    search_.worker.for_each(pairs.size(), [&](std::size_t index, Worker worker) {
      gains[index] = gains_without(pairs[index], state, trials[worker.index()], worker);
    });
    bool has_gained = false;
    for (std::size_t index = 0; index < pairs.size(); ++index) {
      if (gains[index] && gains_without(pairs[index], state, trials[0], search_.worker)) {
        std::swap(state, trials[0]);
        record(state);
        has_gained = true;
      }
    }
    return has_gained;
  }

  bool step(ClassState& state, Operator kind) {
    return note_step(state, state.improve(kind, search_.worker));
  }

  bool note_step(ClassState& state, const std::optional<ClassMove>& move) {
    if (!move) return false;
    if (options_.refuse && move->gaining) check_reversal(state, move->tail, move->head());
    record(state);
    return true;
  }

  void record(ClassState& state) {
    step_work_ += step_cost(state);
    ++search_.incumbent.current_run().steps;
    search_.incumbent.trace(state.families());
    state.trim_cache();
  }

  bool gains_without(Pair pair, const ClassState& state, ClassState& trial, Worker worker) {
    const std::optional<ClassMove> deletion = state.cheapest_deletion(pair.first, pair.second);
    if (!deletion) return false;
    trial = state;
    if (!trial.apply(*deletion, score::kNoScore, worker)) return false;
    const auto climb = [&](Pair banned) {
      score::Work steps = 0;
      while (improve_deletions_first(trial, worker, banned)) ++steps;
      step_work_ += (steps + 1) * (step_cost(trial) + turning_cost(trial));
      return steps > 0;
    };
    if (climb(pair)) climb({kNoNode, kNoNode});
    double gain = 0;
    for (Node node = 0; node < state.dag().size(); ++node) {
      gain += trial.families()[node]->score - state.families()[node]->score;
    }
    return gain > cache_.tolerance();
  }

  // Turning an arc whose ends share their other parents keeps the class, so must keep the score.
  void check_reversal(const ClassState& state, Node tail, Node head) {
    const score::Family &above = *state.families()[tail], &below = *state.families()[head];
    if (state.is_pinned(tail, head) ||
        !std::ranges::equal(toggled(above.parents, tail), below.parents)) {
      return;
    }
    const double before = above.score + below.score;
    const double after = cache_.toggle(above, head, search_.worker)->score +
                         cache_.toggle(below, tail, search_.worker)->score;
    constexpr double kEquivalenceTolerance = 1e-6;  // far above rounding
    if (std::abs(after - before) > kEquivalenceTolerance * (1 + std::abs(before)))
      options_.refuse(tail, head);
  }

  const Search& search_;
  const GesOptions& options_;
  score::FamilyCache cache_;
  std::atomic<score::Work> step_work_ = 0;
};

}  // namespace

void run(const Search& search, const GesOptions& options) {
  EquivalenceSearch ges(search, options);
  const Graph start = search.incumbent.best_graph();
  ClassState state = ges.begin_run(start);
  ges.run_phases(state);
  if (!options.escapes) return;
  state = ges.begin_run(start);
  ges.run_deletions_first(state);
  state = ges.begin_run(search.incumbent.best_graph());
  ges.run_phases(state);  // in case the best is from a run that gave up
  ges.escape(state);
}

}  // namespace pgmkit::learn::search
