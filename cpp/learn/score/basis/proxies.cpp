#include "learn/score/basis/proxies.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "learn/score/basis/screen.hpp"
#include "learn/score/basis/selection.hpp"

namespace pgmkit::learn::score::basis {
namespace {

constexpr std::size_t kMaxGiven = 6;  // bounds the cost of a child

// Gives the child its neighbours one by one, the best first, and looks for proxies at each step.
std::vector<std::pair<Node, double>> proxies_of(Node child, const Basis& basis,
                                                const Moments& moments, Penalty penalty) {
  const Response& response = basis.columns[child].responses[0];
  Selection selection(basis);
  const auto select = [&](NodeSpan parents, bool has_hurdle) {
    return selection.select({moments, penalty, response, parents, {}, has_hurdle});
  };
  std::vector<std::pair<Node, double>> found;
  Screen beside_lines, beside_curves;
  for (NodeSet given; given.size() <= kMaxGiven;) {
    const double by_curves = select(given, false);
    beside_curves.prepare(basis, selection.factor(), response, penalty, {});
    const double by_lines = select(given, true);
    const bool bars_curves = by_lines < by_curves;
    if (bars_curves) beside_lines.prepare(basis, selection.factor(), response, penalty, {});
    std::pair<double, Node> best{penalty.per_arc, kNoNode};
    for (Node node = 0; node < basis.columns.size(); ++node) {
      if (node == child || contains(given, node)) continue;
      const Column& column = basis.columns[node];
      if (const double gain = beside_curves.of_column(column); gain > penalty.per_arc) {
        if (gain > best.first) best = {gain, node};
      } else if (bars_curves && beside_lines.of_column(column) > penalty.per_arc) {
        const NodeSet more = toggled(given, node);
        const double apparent = select(more, true) - by_lines;
        const double real = select(more, false) - by_curves;
        if (real < 0 && apparent > penalty.per_arc) {
          found.emplace_back(node, apparent - real);
        }
      }
    }
    if (best.second == kNoNode) break;
    given = toggled(given, best.second);
  }
  return found;
}

}  // namespace

PairCosts find_proxies(const Basis& basis, const Moments& moments, Penalty penalty, Worker worker) {
  std::vector<std::vector<std::pair<Node, double>>> found(basis.columns.size());
  worker.for_each(found.size(), [&](std::size_t child, Worker) {
    const std::vector<Response>& responses = basis.columns[child].responses;
    if (responses.empty() || std::isinf(responses[0].entropies[0])) return;
    found[child] = proxies_of(static_cast<Node>(child), basis, moments, penalty);
  });
  PairCosts costs;
  for (Node child = 0; child < found.size(); ++child) {
    for (const auto& [proxy, cost] : found[child]) {
      double& known = costs[std::minmax(child, proxy)];
      known = std::max(known, cost);
    }
  }
  return costs;
}

}  // namespace pgmkit::learn::score::basis
