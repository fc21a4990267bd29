// Which variables a question needs, and which of them can be treated apart.
#pragma once

#include <span>
#include <vector>

#include "base/union_find.hpp"
#include "inference/approximate/model.hpp"

namespace pgmkit::inference::approximate {

// A barren variable has no evidence at or below it, so it can be drawn last, from its parents.
enum class Role : std::uint8_t { unneeded, barren, core };

// Family k ends with variable k. A known variable is `core` if its own probability counts.
std::vector<Role> find_roles(std::span<const NodeSet> families, const Question& question,
                             const Interest& interest);

// The variables that are linked, directly or not, by being unknown members of one scope.
class Linkage {
 public:
  explicit Linkage(const std::vector<double>& known);

  // Returns one of the scope's unknown variables, or kNoNode.
  Node link(NodeSpan scope);
  // The groups of the variables that were linked, with core variables first and otherwise in order.
  std::vector<NodeSet> groups(const std::vector<Role>& roles);
  // Once the groups are made.
  std::size_t group_of(Node variable) { return groups_[linked_.root(variable)]; }

 private:
  const std::vector<double>& known_;
  UnionFind linked_;
  std::vector<Node> groups_;
};

// Some unknown variables of a Bayesian network, and the nodes whose families have any of them.
// In both lists the core comes first, and parents come before their children.
struct Piece {
  NodeSet variables, nodes;
  std::size_t core_nodes = 0;
};

// The first piece has no variables: it holds the nodes whose whole families are known.
std::vector<Piece> find_pieces(std::span<const NodeSet> families, const Question& question,
                               const Interest& interest);

}  // namespace pgmkit::inference::approximate
