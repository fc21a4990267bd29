// The sets that PC conditions on.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/node.hpp"
#include "base/run.hpp"

namespace pgmkit::learn::independence {

struct Pair {
  Node x, y;
};

struct Triple {
  Node x, middle, y;
};

// Two nodes that no arc joins are separated by the parents of one of them, and indeed by those of
// the parents that lie on a path between the two. So only sets that could be such need a test.
class Conditioning {
 public:
  // Square matrices, and lists, that must outlive it.
  struct Graph {
    std::size_t nodes;
    const bool* may_be_parent;  // by child, then parent
    const bool* skeleton;       // for the paths; null to ignore them
    const double* marginal_log_p;
    std::span<const Triple> non_colliders;  // so that not both ends are parents of the middle
  };

  explicit Conditioning(const Graph& graph);

  struct Sizes {
    std::size_t least, most;
    std::size_t max_sets = SIZE_MAX;  // of each size, at each end
  };

  // Visits each set of these sizes for the pair once, until `visit` returns false. Members that
  // depend strongly on both ends come first, as they are the likeliest to separate them.
  void for_each_set(Pair pair, Sizes sizes, Worker worker,
                    const std::function<bool(NodeSpan)>& visit) const;

  bool may_be_joined(Node a, Node b) const {
    return graph_.may_be_parent[a * graph_.nodes + b] || graph_.may_be_parent[b * graph_.nodes + a];
  }

 private:
  // A place is an index into the candidates.
  struct Family {
    NodeSet candidates;
    std::vector<bool> exclusive;  // for each pair of places; empty if none is

    bool admits(NodeSpan places, Node place) const;
  };

  void find_blocks();
  Node block_of(Node a, Node b) const { return block_[visited_[a] > visited_[b] ? a : b]; }
  Node place_of(Node child, Node parent) const;
  bool is_between(Node node, Node child, Node other) const;
  // The places of the child's candidates that may separate it from the other.
  NodeSet pool(Node child, Node other, std::size_t max_ranked) const;

  const Graph graph_;
  std::vector<Family> families_;
  // Of a depth-first walk: when it met each node, and the biconnected block of the edge it came by.
  std::vector<Node> visited_, block_;
};

// Visits the subsets of `pool` of this size in which admits(earlier members, member) always holds.
// Returns false as soon as `visit` does. `chosen` holds any members that every subset starts with.
template <class Admits, class Visit>
bool for_each_subset(NodeSpan pool, std::size_t size, NodeSet& chosen, const Admits& admits,
                     const Visit& visit) {
  if (size == 0) return visit(NodeSpan(chosen));
  for (std::size_t index = 0; index + size <= pool.size(); ++index) {
    if (!admits(NodeSpan(chosen), pool[index])) continue;
    chosen.push_back(pool[index]);
    const bool goes_on = for_each_subset(pool.subspan(index + 1), size - 1, chosen, admits, visit);
    chosen.pop_back();
    if (!goes_on) return false;
  }
  return true;
}

}  // namespace pgmkit::learn::independence
