// Kosaraju's two passes, without recursion.
#include "graph/components.hpp"

#include <algorithm>
#include <utility>

namespace pgmkit::graph {
namespace {

// Appends the unvisited nodes that `root` reaches, each after all that it reaches in turn.
void finish_from(Node root, const Graph& graph, std::vector<std::uint8_t>& is_visited,
                 std::vector<Node>& finished) {
  if (std::exchange(is_visited[root], true)) return;
  std::vector<std::pair<Node, std::size_t>> stack = {{root, 0}};
  while (!stack.empty()) {
    auto& [node, next] = stack.back();
    if (next == graph[node].size()) {
      finished.push_back(node);
      stack.pop_back();
    } else if (const Node other = graph[node][next++]; !std::exchange(is_visited[other], true)) {
      stack.emplace_back(other, 0);
    }
  }
}

}  // namespace

std::vector<NodeSet> strong_components(const Graph& graph) {
  Graph reversed(graph.size());
  std::vector<std::uint8_t> is_visited(graph.size());
  std::vector<Node> finished;
  for (Node node = 0; node < graph.size(); ++node) {
    for (const Node parent : graph[node]) reversed[parent].push_back(node);
    finish_from(node, graph, is_visited, finished);
  }
  std::vector<NodeSet> components;
  is_visited.assign(graph.size(), false);
  for (auto node = finished.rbegin(); node != finished.rend(); ++node) {
    if (is_visited[*node]) continue;
    finish_from(*node, reversed, is_visited, components.emplace_back());
    std::ranges::sort(components.back());
  }
  return components;
}

}  // namespace pgmkit::graph
