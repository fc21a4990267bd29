// A DAG that moves at random, at one temperature. Each move keeps the tempered posterior invariant.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "learn/averaging/candidates.hpp"

namespace pgmkit::learn::averaging {

// What a move works with. Tempering is one less the inverse temperature: at 0 the posterior itself
// is sampled, and at 1 merit counts for nothing.
struct MoveContext {
  std::span<const Candidates> candidates;  // by child
  std::size_t level;
  double tempering;
  kernels::SumByKind sum_by_kind;
  Random& random;
  Worker worker;

  std::array<math::Scaled, 4> sums(Node child, kernels::SetKinds split) const {
    return candidates[child].sums(level, split, sum_by_kind);
  }
};

class Walk {
 public:
  static constexpr std::size_t kMaxBlock = 3;  // three nodes have 25 DAGs, and four 543

  Walk(const Graph& start, score::FamilyCache& cache);

  const Graph& graph() const { return parents_; }
  double merit() const;
  // How many single-arc moves have led to a set that was not listed, and so may have been scored.
  std::size_t excursions() const { return excursions_; }

  // Call it first, and whenever the candidates change.
  void locate(std::span<const Candidates> candidates, Worker worker);

  // Proposes to add, remove or reverse single arcs (Madigan & York 1995; Giudici & Castelo 2003).
  void move_arcs(std::size_t proposals, const MoveContext& move_context);

  // In the other moves, a node whose parent set is not listed keeps it.

  // Draws the parents of a few nodes afresh, given the rest (Goudie & Mukherjee 2016).
  void redraw_block(NodeSpan block, const MoveContext& move_context);

  // Moves among the ordered partitions of the nodes into layers, in which each node's deepest
  // parent is one layer up, and then draws a DAG of the last partition (Kuipers & Moffa 2017).
  void move_partition(std::size_t proposals, const MoveContext& move_context);

  // Takes a graph that came from a move made elsewhere.
  void move_to(const Graph& graph, const MoveContext& move_context);

 private:
  void set_parents(Node child, const NodeSet& parents);
  void choose(Node child, std::size_t place, const Candidates& candidates);
  const score::Family& family_of(Node child, Worker worker);
  void try_toggles(Node parent, Node child, bool reverses, const MoveContext& move_context);
  // Sets this bit in the marks of the node and its descendants, never passing into `closed`.
  void mark_descendants(Node node, std::uint8_t bit, NodeSpan closed);
  void clear_marks();

  score::FamilyCache* cache_;
  Graph parents_, children_;
  std::vector<std::optional<std::size_t>> places_;  // in the lists of candidates
  std::vector<double> merits_;
  std::size_t excursions_ = 0;

  std::vector<const score::Family*> families_;  // during move_arcs; null until needed
  std::vector<std::uint8_t> marks_;
  std::vector<Node> marked_;
  NodeSet chosen_;
};

}  // namespace pgmkit::learn::averaging
