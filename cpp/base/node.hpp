// Variables are numbered from zero; a set of them is a sorted list.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace pgmkit {

using Node = std::uint32_t;
using NodeSet = std::vector<Node>;
using NodeSpan = std::span<const Node>;
using Graph = std::vector<NodeSet>;  // each node's parents

inline constexpr Node kNoNode = static_cast<Node>(-1);

// Parent sets are short, so a scan beats a binary search.
inline bool contains(NodeSpan set, Node node) {
  for (const Node member : set) {
    if (member == node) return true;
  }
  return false;
}

// The set without the node if it has it, otherwise with it.
inline NodeSet toggled(NodeSpan set, Node node) {
  NodeSet result;
  result.reserve(set.size() + 1);
  std::set_symmetric_difference(set.begin(), set.end(), &node, &node + 1,
                                std::back_inserter(result));
  return result;
}

}  // namespace pgmkit
