// Sampled graphs. They repeat the same few families, so each of those is stored once.
#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "base/random.hpp"
#include "graph/ancestry.hpp"

namespace pgmkit::learn::averaging {

struct NodeSetHash {
  std::size_t operator()(const NodeSet& set) const {
    std::uint64_t hash = 0;
    for (const Node node : set) hash = scramble(hash + node + 1);
    return hash;
  }
};

template <class Value>
using ByNodeSet = std::unordered_map<NodeSet, Value, NodeSetHash>;

class Draws {
 public:
  explicit Draws(std::size_t node_count) : numbers_(node_count) {}

  std::size_t size() const { return choices.size() / numbers_.size(); }

  void add(const Graph& graph) {
    for (Node child = 0; child < graph.size(); ++child) {
      const auto [entry, is_new] = numbers_[child].try_emplace(graph[child], sizes.size());
      choices.push_back(entry->second);
      if (!is_new) continue;
      sizes.push_back(static_cast<std::uint32_t>(graph[child].size()));
      parents.insert(parents.end(), graph[child].begin(), graph[child].end());
    }
  }

  // Keeps every other graph, and only the families that those have.
  void thin() {
    std::vector<const NodeSet*> sets(sizes.size());
    for (const auto& numbers : numbers_) {
      for (const auto& [set, number] : numbers) sets[number] = &set;
    }
    Graph graph(numbers_.size());
    Draws kept(graph.size());
    for (std::size_t draw = 1; draw < size(); draw += 2) {
      for (Node child = 0; child < graph.size(); ++child) {
        graph[child] = *sets[choices[draw * graph.size() + child]];
      }
      kept.add(graph);
    }
    *this = std::move(kept);
  }

  std::vector<std::uint32_t> choices;  // [draw * nodes + child]: the number of a family
  std::vector<std::uint32_t> sizes;    // of each family's parent set
  std::vector<Node> parents;           // of all the families, one after another

 private:
  std::vector<ByNodeSet<std::uint32_t>> numbers_;  // by child
};

}  // namespace pgmkit::learn::averaging
