// The subsets of a few nodes, in blocks that fit the processor's cache and share their high bits.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <functional>

#include "base/run.hpp"
#include "graph/ancestry.hpp"

namespace pgmkit::learn::averaging {

using Mask = std::uint32_t;

constexpr Mask only(Node node) { return Mask{1} << node; }

template <class Visit>
void for_each_member(Mask set, Visit visit) {
  for (; set != 0; set &= set - 1) visit(static_cast<Node>(std::countr_zero(set)));
}

inline Mask mask_of(NodeSpan nodes) {
  Mask set = 0;
  for (const Node node : nodes) set |= only(node);
  return set;
}

inline Graph graph_of(const std::vector<Mask>& parents) {
  Graph graph(parents.size());
  for (Node child = 0; child < graph.size(); ++child) {
    for_each_member(parents[child], [&](Node parent) { graph[child].push_back(parent); });
  }
  return graph;
}

// Receives the share of a job that is done, on the first thread.
using Report = std::function<void(double)>;

inline Report part_of(const Report& report, double from, double to) {
  return [=](double share) { report(from + share * (to - from)); };
}

// A block is named by its first subset, whose low bits are all zero.
struct SubsetBlocks {
  enum class Direction { upwards, downwards };

  explicit SubsetBlocks(std::size_t node_count)
      : nodes(static_cast<Node>(node_count)), low_bits(std::min<Node>(12, (2 * nodes + 2) / 3)) {}

  Mask everything() const { return only(nodes) - 1; }
  Mask size() const { return only(low_bits); }
  Mask count() const { return only(nodes - low_bits); }
  Mask low(Mask set) const { return set & (size() - 1); }
  Mask high(Mask set) const { return set - low(set); }
  Mask number(Mask set) const { return set >> low_bits; }

  // Visits each block after those of its subsets, or going downwards, of its supersets.
  template <class Visit>
  void sweep(Direction direction, const Report& report, Worker worker, Visit visit) const {
    const Node levels = nodes - low_bits + 1;
    std::vector<std::vector<Mask>> by_level(levels);
    for (Mask block = 0; block < count(); ++block) {
      by_level[static_cast<Node>(std::popcount(block))].push_back(block << low_bits);
    }
    if (direction == Direction::downwards) std::ranges::reverse(by_level);
    for (Node level = 0; level < levels; ++level) {
      report(static_cast<double>(level) / levels);
      worker.forking_if(nodes > 10)
          .for_each(by_level[level].size(), [&](std::size_t index, Worker member) {
            visit(by_level[level][index], member);
          });
    }
  }

  Node nodes, low_bits;
};

}  // namespace pgmkit::learn::averaging
