// What a search maximises: local scores plus a structure prior, over the graphs that are allowed.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "learn/score/local_scorer.hpp"

namespace pgmkit::learn::score {

// Everything is indexed by child.
struct Constraints {
  std::span<const std::uint8_t> allowed;  // [child * nodes + parent]; empty allows every arc
  std::vector<NodeSet> required;
  std::vector<std::uint32_t> max_parents;
};

// Log prior terms. Either may be empty.
struct StructurePrior {
  std::vector<double> by_parent_count;
  std::vector<std::vector<std::pair<Node, double>>> by_arc;  // for each child, by parent
};

class Objective {
 public:
  Objective(LocalScorer& scorer, Constraints constraints, StructurePrior prior, Worker worker);

  std::size_t node_count() const { return node_count_; }
  LocalScorer& scorer() const { return scorer_; }
  const Constraints& constraints() const { return constraints_; }

  bool allows(Node parent, Node child) const {
    return constraints_.allowed.empty() || constraints_.allowed[child * node_count_ + parent];
  }
  bool is_required(Node parent, Node child) const {
    return contains(constraints_.required[child], parent);
  }
  bool has_room(Node child, NodeSpan parents) const {
    return parents.size() < constraints_.max_parents[child];
  }

  double score(Node child, NodeSpan parents, Worker worker) const;

  // Scores the family, and sets gains[x] to the change from removing or adding the parent x.
  // It is kNoScore for a move that is not allowed, and may be for an addition below min_gain.
  LocalScorer::Outcome score_moves(Node child, NodeSpan parents, double min_gain,
                                   std::span<double> gains, Worker worker) const;

  const StructurePrior& prior() const { return prior_; }
  double log_prior(Node child, NodeSpan parents) const;
  // At least the log prior of any of the child's parent sets that have this many parents or more.
  double max_log_prior(Node child, std::size_t parent_count) const;
  // Whether some parent raises the prior.
  bool prior_can_reward(Node child) const { return size_can_reward_ || max_by_arc_[child] > 0; }

 private:
  double size_prior(std::size_t parent_count) const {
    return parent_count < prior_.by_parent_count.size() ? prior_.by_parent_count[parent_count] : 0;
  }

  LocalScorer& scorer_;
  std::size_t node_count_;
  Constraints constraints_;
  StructurePrior prior_;
  std::vector<double> max_by_size_, max_by_arc_;
  bool size_can_reward_ = false;
  mutable std::vector<std::vector<std::uint8_t>> may_add_;  // by worker
};

}  // namespace pgmkit::learn::score
