// Chu & Liu (1965) and Edmonds (1967), in quadratic time: each group of nodes takes its heaviest
// arc, and a cycle of groups becomes one group, in which an arc weighs what it would add.
#include "graph/branching.hpp"

#include <limits>
#include <numeric>
#include <utility>

namespace pgmkit::graph {
namespace {

struct Entry {
  double weight;
  Node child;
};

struct Group {
  std::vector<Entry> entries;  // by parent; the last stands for no parent
  Node parent = kNoNode;       // of the arc taken
  Entry taken = {};
  std::size_t merged_into = 0;  // 0 for none
};

}  // namespace

std::vector<Node> heaviest_branching(std::vector<std::vector<double>> weights, Worker worker) {
  constexpr double kNever = -std::numeric_limits<double>::infinity();
  const auto nodes = static_cast<Node>(weights.size());
  std::vector<Group> groups(nodes);
  for (Node child = 0; child < nodes; ++child) {
    worker.checkpoint();
    groups[child].entries.reserve(nodes + 1);
    for (const double weight : std::exchange(weights[child], {})) {
      groups[child].entries.push_back({weight > 0 ? weight : kNever, child});
    }
    groups[child].entries.push_back({0, child});
  }
  std::vector<std::size_t> group_of(nodes);
  std::iota(group_of.begin(), group_of.end(), 0);

  for (std::size_t current = 0; current < groups.size(); ++current) {
    worker.checkpoint();
    Group& group = groups[current];
    group.parent = nodes;
    for (Node parent = 0; parent < nodes; ++parent) {
      const bool is_heavier = group.entries[parent].weight > group.entries[group.parent].weight;
      if (is_heavier && group_of[parent] != current) group.parent = parent;
    }
    group.taken = group.entries[group.parent];

    std::vector<std::size_t> cycle = {current};
    while (groups[cycle.back()].parent < nodes &&
           group_of[groups[cycle.back()].parent] != current) {
      cycle.push_back(group_of[groups[cycle.back()].parent]);
    }
    if (groups[cycle.back()].parent >= nodes) continue;
    Group merged{std::vector<Entry>(nodes + 1, {kNever, kNoNode})};
    for (const std::size_t member : cycle) {
      const std::vector<Entry> entries = std::exchange(groups[member].entries, {});
      for (Node parent = 0; parent <= nodes; ++parent) {
        const double added = entries[parent].weight - groups[member].taken.weight;
        if (added > merged.entries[parent].weight)
          merged.entries[parent] = {added, entries[parent].child};
      }
      groups[member].merged_into = groups.size();
    }
    for (std::size_t& index : group_of) {
      if (groups[index].merged_into != 0) index = groups.size();
    }
    groups.push_back(std::move(merged));
  }

  // From the outside in: a group's arc displaces those of the inner groups that hold its child.
  std::vector<Node> parents(nodes, kNoNode);
  std::vector<std::uint8_t> is_displaced(groups.size());
  for (std::size_t index = groups.size(); index-- > 0;) {
    if (is_displaced[index]) continue;
    const Group& group = groups[index];
    if (group.parent < nodes) parents[group.taken.child] = group.parent;
    for (std::size_t inner = group.taken.child; inner != index; inner = groups[inner].merged_into) {
      is_displaced[inner] = true;
    }
  }
  return parents;
}

}  // namespace pgmkit::graph
