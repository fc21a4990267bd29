// The incumbent, which is the best graph so far, and the trace of a search. They outlive the
// search, which may end by an exception.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/run.hpp"
#include "graph/ancestry.hpp"
#include "learn/score/family.hpp"

namespace pgmkit::learn::search {

struct Trace {
  std::vector<double> scores, seconds;
};

// One start or restart of a search.
struct RunRecord {
  Trace trace;
  Graph best_graph;
  double best_score;
  std::uint64_t steps = 0;
  std::optional<double> temperature, acceptance_rate;  // of annealing
};

class Incumbent {
 public:
  Incumbent(const Run& run, Graph start, std::vector<double> start_scores);

  // A difference of scores below this may be rounding.
  double tolerance() const { return tolerance_; }
  // Less does not count as progress, as rounding in many families could add up to it.
  double min_progress() const { return 1000 * tolerance_; }

  const Graph& best_graph() const { return best_graph_; }
  const std::vector<double>& best_scores() const { return best_scores_; }
  double best_score() const { return improvements_.scores.back(); }
  const Trace& improvements() const { return improvements_; }
  const std::vector<RunRecord>& runs() const { return runs_; }
  RunRecord& current_run() { return runs_.back(); }

  void begin_run(std::span<const score::Family* const> graph);

  // Keeps the graph if it is the best so far, and returns its score.
  double offer(std::span<const score::Family* const> graph);

  // Offers the graph, and adds it to the run's trace.
  double trace(std::span<const score::Family* const> graph);

  // The share of the planned work that is done, if there is a plan.
  std::optional<double> share_done;
  // No graph scores more, if that is proved.
  std::optional<double> bound;
  bool reached_max_steps = false, is_optimal = false;

 private:
  const Run& run_;
  double tolerance_ = 0;
  Graph best_graph_;
  std::vector<double> best_scores_;
  std::vector<std::uint64_t> best_keys_, run_keys_;  // of the families in the two best graphs
  Trace improvements_;
  std::vector<RunRecord> runs_;
};

void copy_parents(std::span<const score::Family* const> families, Graph& graph);

double total_score(std::span<const score::Family* const> graph);

}  // namespace pgmkit::learn::search
