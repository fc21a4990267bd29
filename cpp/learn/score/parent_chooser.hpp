// A scorer whose local model picks its own parents from those on offer, as a decision tree does.
#pragma once

#include <vector>

#include "learn/score/local_scorer.hpp"

namespace pgmkit::learn::score {

enum class Offer {
  family,    // the choice has the score of all the candidates
  screened,  // the best of many candidates gains something by chance, so a parent must gain more
  thorough,  // the same, with a longer look for parents that only pay together
};

class ParentChooser : public LocalScorer {
 public:
  struct Choice {
    NodeSet parents;
    std::vector<double> worth;  // of each parent: roughly what the score would lose without it
    double score;               // of these parents
    Work work;
  };

  virtual Choice choose(Node child, NodeSpan candidates, Offer offer, Worker worker) = 0;

  // About what the best of all the nodes adds to a family's score by chance alone.
  virtual double chance_gain() const = 0;

  // A quicker scorer, whose good graphs give good first orders. Null if there is none.
  virtual LocalScorer* surrogate() = 0;
};

}  // namespace pgmkit::learn::score
