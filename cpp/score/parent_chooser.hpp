// A scorer whose local model picks its own parents from those on offer, as a decision tree does.
#pragma once

#include <vector>

#include "score/local_scorer.hpp"

namespace pgmkit {

class ParentChooser : public LocalScorer {
 public:
  struct Choice {
    NodeSet parents;
    std::vector<double> worth;  // of each parent: roughly what the score would lose without it
    double score;               // of these parents, and of all the candidates
    Work work;
  };

  virtual Choice choose(Node child, NodeSpan candidates, Worker worker) = 0;

  // A quicker scorer, whose good graphs give good first orders. Null if there is none.
  virtual LocalScorer* guide() = 0;
};

}  // namespace pgmkit
