#include "learn/search/incumbent.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "learn/score/local_scorer.hpp"
#include "learn/score/magnitude.hpp"

namespace pgmkit::learn::search {

namespace {

void copy_family(const score::Family& family, Graph& graph) {
  // Most steps change one family, and the lists are too short for memcmp to pay.
  NodeSet& kept = graph[family.child];
  if (std::ranges::equal(kept, family.parents, [](Node a, Node b) { return a == b; })) return;
  kept.assign(family.parents.begin(), family.parents.end());
}

// Skips the families whose keys show that the graph has them already. In a wide graph, comparing
// the lists would take longer than the step. Families from outside the cache have the key 0.
void copy_changed(std::span<const score::Family* const> families, Graph& graph,
                  std::vector<std::uint64_t>& keys) {
  graph.resize(families.size());
  keys.resize(families.size());
  for (const score::Family* family : families) {
    if (family->key != 0 && family->key == keys[family->child]) continue;
    keys[family->child] = family->key;
    copy_family(*family, graph);
  }
}

}  // namespace

void copy_parents(std::span<const score::Family* const> families, Graph& graph) {
  graph.resize(families.size());
  for (const score::Family* family : families) copy_family(*family, graph);
}

double total_score(std::span<const score::Family* const> graph) {
  double total = 0;
  for (const score::Family* family : graph) total += family->score;
  return total;
}

Incumbent::Incumbent(const Run& run, Graph start, std::vector<double> start_scores)
    : run_(run), best_graph_(std::move(start)), best_scores_(std::move(start_scores)) {
  constexpr double kRelativeTolerance = 1e-12;  // some thousands of roundings of a double
  tolerance_ = kRelativeTolerance * score::typical_magnitude(best_scores_);
  improvements_ = {{std::accumulate(best_scores_.begin(), best_scores_.end(), 0.0)},
                   {run_.elapsed_seconds()}};
}

void Incumbent::begin_run(std::span<const score::Family* const> graph) {
  // Past this many, only runs that found a better graph are kept, or they could fill the memory.
  const std::size_t always_kept = run_.time_limit() ? 1000 : 20'000;
  if (runs_.size() > always_kept &&
      runs_.back().trace.seconds.front() > improvements_.seconds.back()) {
    runs_.pop_back();
  }
  run_keys_.clear();
  runs_.emplace_back().best_score = score::kNoScore;
  trace(graph);
}

double Incumbent::offer(std::span<const score::Family* const> graph) {
  const double score = total_score(graph);
  if (RunRecord& run = current_run(); score > run.best_score) {
    run.best_score = score;
    copy_changed(graph, run.best_graph, run_keys_);
  }
  // Differences of families are exact where those of totals would round.
  double gain = 0;
  for (const score::Family* family : graph) gain += family->score - best_scores_[family->child];
  if (gain <= tolerance_ / 2) return score;
  copy_changed(graph, best_graph_, best_keys_);
  for (const score::Family* family : graph) best_scores_[family->child] = family->score;
  improvements_.scores.push_back(std::max(score, best_score()));
  improvements_.seconds.push_back(run_.elapsed_seconds());
  return score;
}

double Incumbent::trace(std::span<const score::Family* const> graph) {
  const double score = offer(graph);
  current_run().trace.scores.push_back(score);
  current_run().trace.seconds.push_back(run_.elapsed_seconds());
  return score;
}

}  // namespace pgmkit::learn::search
