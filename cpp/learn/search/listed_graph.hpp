// A graph in which each node holds one of its listed parent sets.
#pragma once

#include <optional>
#include <vector>

#include "base/random.hpp"
#include "learn/score/parent_sets.hpp"
#include "learn/search/searches.hpp"

namespace pgmkit::learn::search {

class ListedGraph {
 public:
  explicit ListedGraph(const score::ParentSets& sets);
  ListedGraph(const ListedGraph&) = delete;

  void choose(Node child, std::size_t index);
  std::size_t choice(Node child) const { return choices_[child]; }

  // For the incumbent. These families know their parents and score, but not their moves.
  std::span<const score::Family* const> families() const { return pointers_; }

 private:
  const score::ParentSets& sets_;
  std::vector<std::size_t> choices_;
  std::vector<score::Family> families_;
  std::vector<const score::Family*> pointers_;
};

// The pruned lists of a search: those that it was given, or else all that the objective allows.
score::ParentSets pruned_parent_sets(const Search& search, const score::Objective& objective,
                                     std::optional<score::EnumerationPlan> plan = {});

// If the score's bounds are weak, the user set no limit on parents, and listing all their sets
// would take more than `max_work`: the objective with a limit under which it takes a fraction of
// that.
std::optional<score::Objective> with_affordable_parents(const Search& search, double max_work);

// An order close to `preferred` in which every node has a listed set among its predecessors.
// It is short of some nodes if there is none.
std::vector<Node> feasible_order(const score::ParentSets& sets, std::vector<Node> preferred);

// Some DAG of listed sets, or none if they admit no DAG.
std::optional<Graph> any_graph(const score::ParentSets& sets);

// Each node's possible parents: the union of its sets.
Graph possible_parents(const score::ParentSets& sets);

}  // namespace pgmkit::learn::search
