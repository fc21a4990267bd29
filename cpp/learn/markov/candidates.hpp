// Ranks features that a fitted model lacks by what one Newton step on each would gain.
#pragma once

#include "learn/markov/sample.hpp"

namespace pgmkit::learn::markov {

// Best first, each once.
struct Candidates {
  Features features;
  NodeSet targets;  // for separate regressions only
};

struct Ranking {
  const Features& present;
  NodeSpan targets;                      // of those; empty unless they are separate regressions
  std::span<const float> probabilities;  // under the model, by row and then slot
  Joinable joinable;
  std::vector<double> l1, l2;  // by number of conditions; the last serves any more

  double min_gain;
  std::size_t most;
};

// Each parent with one more condition, of one state (Della Pietra, Della Pietra & Lafferty 1997).
// One pass over a parent's rows scores all its extensions. In separate regressions, the new
// condition's variable is the target.
Candidates best_extensions(const Sample& sample, const Features& parents,
                           std::size_t max_per_parent, const Ranking& ranking, Worker worker);

Candidates best_among(const Sample& sample, const Features& offered, const Ranking& ranking,
                      Worker worker);

}  // namespace pgmkit::learn::markov
