// The seam between data and the methods that learn from tests of conditional independence.
#pragma once

#include <cmath>
#include <cstddef>
#include <vector>

#include "base/node.hpp"
#include "base/run.hpp"

namespace pgmkit::learn::independence {

// Is x independent of y, given the others? The given columns may be in any order.
struct Question {
  Node x, y;
  NodeSpan given;
  // What the next questions are likely to change: y, or else the last of the given columns.
  // Work on the rest is kept.
  bool y_varies = false;
  // An answer below this may give any log p-value that is, and no statistic.
  double min_log_p = -HUGE_VAL;
  // Whether a provisional answer will do, as it does while looking for the best of many.
  bool is_scan = false;
};

// By default, that of a test that cannot be made, which shows no dependence.
struct Answer {
  double statistic = 0, df = 0, log_p = 0;
  double rows = 0;    // the weight of those that were used
  bool is_z = false;  // the statistic is normal, not chi-square
  // Plain degrees of freedom stay positive even where no stratum has both x and y varying.
  bool has_variation = true;
  // Its p-value may be too small, and Test::confirm gives the true one.
  bool is_provisional = false;
  // Of a test in several parts, the degrees of freedom of the part that needs the fewest rows.
  double min_df = df;

  bool is_testable() const { return df > 0 && has_variation; }
};

// The answer of a statistic that has a chi-square distribution.
Answer chi_square_answer(double statistic, double df, double rows);

// Of two tests that share the level by Bonferroni's rule. Its p-value may be above 1.
Answer stronger_of(Answer first, Answer second, double share_of_first);

// Safe to call from all of a run's threads.
class Test {
 public:
  virtual ~Test() = default;

  virtual std::size_t node_count() const = 0;
  virtual Answer ask(const Question& question, Worker worker) = 0;
  virtual bool may_be_provisional() const { return false; }
  virtual Answer confirm(const Question& question, Worker worker) { return ask(question, worker); }

  // Some tests can, once prepared, rank all columns at little cost: see Screen::promise.
  virtual void prepare_screen(Worker) {}
  virtual std::vector<float> promise(Node, NodeSpan, Worker) { return {}; }
};

}  // namespace pgmkit::learn::independence
