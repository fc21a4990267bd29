// A graph in which each node holds one of its listed parent sets.
#pragma once

#include <optional>
#include <vector>

#include "base/random.hpp"
#include "learn/score/parent_sets.hpp"
#include "learn/search/searches.hpp"

namespace pgmkit {

class ListedGraph {
 public:
  explicit ListedGraph(const ParentSets& sets);
  ListedGraph(const ListedGraph&) = delete;

  void choose(Node child, std::size_t index);
  std::size_t choice(Node child) const { return choices_[child]; }

  // For the incumbent. These families know their parents and score, but not their moves.
  std::span<const Family* const> families() const { return pointers_; }

 private:
  const ParentSets& sets_;
  std::vector<std::size_t> choices_;
  std::vector<Family> families_;
  std::vector<const Family*> pointers_;
};

// The pruned lists of a search: those that it was given, or else all that the objective allows.
ParentSets pruned_parent_sets(const Search& search, const Objective& objective,
                              std::optional<EnumerationPlan> plan = {});

// An order close to `preferred` in which every node has a listed set among its predecessors.
// It is short of some nodes if there is none.
std::vector<Node> feasible_order(const ParentSets& sets, std::vector<Node> preferred);

// Some DAG of listed sets, or none if they admit no DAG.
std::optional<Graph> any_graph(const ParentSets& sets);

// Each node's possible parents: the union of its sets.
Graph possible_parents(const ParentSets& sets);

}  // namespace pgmkit
