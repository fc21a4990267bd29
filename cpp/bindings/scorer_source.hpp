// Python describes a scorer, and the call that uses it builds it, with that call's threads.
#pragma once

#include <memory>

#include "learn/score/local_scorer.hpp"

namespace pgmkit::bindings {

class ScorerSource {
 public:
  virtual ~ScorerSource() = default;

  // Call it while holding the GIL. The source must outlive the scorer.
  virtual std::unique_ptr<learn::score::LocalScorer> make(learn::score::Use use,
                                                          Worker worker) const = 0;

  // About how much memory the scorer takes during a search.
  virtual std::size_t search_bytes(std::size_t threads) const = 0;
};

}  // namespace pgmkit::bindings
