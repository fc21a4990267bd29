// An equivalence class of DAGs that changes by the operators of GES, and one DAG that stands for
// it. An operator is a single-arc change to some member: Chickering (2002) and Hauser & Bühlmann
// (2012) show that it is enough to know the members' parent sets node by node.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "graph/pdag.hpp"
#include "graph/pdag_reach.hpp"
#include "learn/score/family_cache.hpp"

namespace pgmkit::learn::search {

struct ClassMove {
  const score::Family* losing;   // the family that loses a parent, unless this is an insertion
  const score::Family* gaining;  // the family that gains one, unless this is a deletion
  Node tail;                     // the parent that is gained, or else lost
  double gain;

  Node head() const { return (gaining != nullptr ? gaining : losing)->child; }
  bool operator==(const ClassMove&) const = default;
};

enum class Operator { insert, remove, turn };

class ClassState {
 public:
  ClassState(score::FamilyCache& cache, std::span<const std::uint32_t> experiments,
             const Graph& dag, Worker worker);

  const Graph& dag() const { return dag_; }
  std::span<const score::Family* const> families() const { return families_; }
  // Whether the score or the constraints can tell the arc from its reverse, so that a class keeps
  // it.
  bool is_pinned(Node parent, Node child) const;

  // Applies the operator's move that gains most, if any gains. Of moves that tie, the first wins.
  // No insertion joins the `banned` pair.
  std::optional<ClassMove> improve(Operator kind, Worker worker,
                                   std::pair<Node, Node> banned = {kNoNode, kNoNode});

  // Returns false instead if no member allows the move, or if it really gains `floor` or less.
  bool apply(const ClassMove& move, double floor, Worker worker);

  // The way to separate the two nodes that loses least.
  std::optional<ClassMove> cheapest_deletion(Node a, Node b) const;

  // How many turns of undirected edges there are to weigh. It is quadratic at a hub.
  std::size_t undecided_turns() const;

  // No other state or thread may be using the cache.
  void trim_cache();

 private:
  template <class Consider>
  void list_insertions(const double& floor, Consider consider);
  template <class Consider>
  void list_deletions(Consider consider) const;
  template <class Consider>
  void list_turns(const double& floor, Consider consider);

  const score::Family* family_after_turn(const score::Family& gaining, Node tail) const;
  bool find_member(const ClassMove& move, Graph& dag, NodeSet& touched);
  void adopt(const std::vector<Node>& order, std::pair<Node, Node> changed, Worker worker);
  void list_choices(Node child, Worker worker);

  score::FamilyCache* cache_;
  std::span<const std::uint32_t> experiments_;
  Graph dag_;
  std::vector<const score::Family*> families_;
  graph::Pdag class_, spare_;
  graph::PdagReach reach_;
  std::vector<std::vector<const score::Family*>> choices_;  // each node's families in the members
};

}  // namespace pgmkit::learn::search
