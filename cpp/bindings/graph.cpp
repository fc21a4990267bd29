// Directing the edges of partly directed graphs.
#include <numeric>
#include <utility>

#include "bindings/bindings.hpp"
#include "graph/pdag.hpp"

namespace pgmkit::bindings {
namespace {

using Pairs = std::vector<std::pair<Node, Node>>;

graph::Pdag assemble(std::size_t node_count, const Pairs& arcs, const Pairs& edges) {
  graph::Pdag graph(node_count);
  for (const auto& [tail, head] : arcs) graph.add_arc(tail, head);
  for (const auto& [a, b] : edges) graph.add_edge(a, b);
  return graph;
}

// The edges that the graph has directed, each in its direction.
Pairs directed_among(const Pairs& edges, const graph::Pdag& graph) {
  Pairs arcs;
  for (const auto& [a, b] : edges) {
    if (std::ranges::binary_search(graph.parents(b), a)) arcs.emplace_back(a, b);
    if (std::ranges::binary_search(graph.parents(a), b)) arcs.emplace_back(b, a);
  }
  return arcs;
}

Pairs compelled(std::size_t node_count, const Pairs& arcs, const Pairs& edges,
                std::set<std::array<Node, 3>> ambiguous, bool avoids_cycles) {
  graph::Pdag graph = assemble(node_count, arcs, edges);
  graph.apply_meek_rules({std::move(ambiguous), avoids_cycles});
  return directed_among(edges, graph);
}

Graph decided_parents(const Graph& dag, const Graph& pinned) {
  graph::Pdag graph(dag.size());
  graph.assign_class(dag, [&](Node parent, Node child) {
    return std::ranges::binary_search(pinned[child], parent);
  });
  Graph decided;
  for (Node node = 0; node < dag.size(); ++node) decided.push_back(graph.parents(node));
  return decided;
}

std::pair<Graph, NodeSet> extension(std::size_t node_count, const Pairs& arcs, const Pairs& edges,
                                    bool forces) {
  std::vector<Node> last_first(node_count);
  std::iota(last_first.rbegin(), last_first.rend(), 0);
  Graph dag(node_count);
  NodeSet stuck = assemble(node_count, arcs, edges).extend(last_first, dag, forces);
  return {std::move(dag), std::move(stuck)};
}

}  // namespace

void bind_graph(py::module_ module) {
  module.def("compelled", &compelled);
  module.def("decided_parents", &decided_parents);
  module.def("extension", &extension);
}

}  // namespace pgmkit::bindings
