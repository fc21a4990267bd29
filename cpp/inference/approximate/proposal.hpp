// A way to draw a component's variables that looks ahead to the evidence.
//
// It is variable elimination in which a bucket too large for the bound is split into mini-buckets
// (Dechter & Rish 2003). No possible assignment is ever ruled out, and if no bucket is split, draws
// are exact. A defensive proposal joins mini-buckets by Hölder's inequality and moment matching
// (Liu & Ihler 2011), which overestimates every sum. A centred one, for a recentred component, sums
// each against the variable's beliefs, so that a split loses no more than belief propagation does.
#pragma once

#include <deque>

#include "inference/approximate/component.hpp"

namespace pgmkit::inference::approximate {

class Proposal {
 public:
  // Only plans the tables. `order` lists the core. The component must outlive this.
  Proposal(const Component& component, const NodeSet& order, double max_cells, bool is_centred);
  Proposal(const Proposal&) = delete;

  bool is_exact() const { return is_exact_; }
  double bytes() const { return bytes_; }
  double work() const { return work_; }  // in cells

  // Computes the tables, which the calls below need. To `maximise` is to aim at the mode.
  void fill(bool maximise, Worker worker);
  // The log of the factors' total, if it is exact; in any case, kNever proves the evidence
  // impossible.
  double log_total() const { return log_total_; }

  // These return the log weight of an assignment of the core, or kNever at a dead end.
  // `scratch` has room for any variable's states.
  double draw(Random& random, Assignment& assignment, std::span<double> scratch) const;
  double choose_greedily(Assignment& assignment, std::span<double> scratch) const;
  double log_weight(Assignment& assignment, std::span<double> scratch) const;

  // If it aims at the mode: how far each state of the variable lowers the bound on the best
  // assignment's log, given the variables that are eliminated after it.
  void find_losses(Node variable, const Assignment& assignment, std::span<double> losses) const;

  void draw_barren(Random& random, Assignment& assignment) const;

 private:
  struct MiniBucket {
    std::vector<const LogTable*> inputs;
    LogTable* message;  // over the inputs' other variables
  };
  struct Bucket {
    Node variable;
    std::vector<const LogTable*> tables;
    std::vector<MiniBucket> parts;
    Section section;
  };

  void partition(Bucket& bucket, double max_cells);
  std::vector<double> sum_inputs(const MiniBucket& part, Node variable) const;
  template <class Choose>
  double descend(Assignment& assignment, std::span<double> scratch, Choose choose) const;

  const Component& component_;
  const bool is_centred_;
  std::vector<std::size_t> turns_;  // of each variable's bucket
  std::vector<Bucket> buckets_;
  std::deque<LogTable> messages_;
  std::vector<LogTable> barren_;  // as probabilities, not logs
  bool is_exact_ = true;
  double bytes_ = 0, work_ = 0, log_total_ = 0;
};

}  // namespace pgmkit::inference::approximate
