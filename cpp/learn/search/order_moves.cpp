#include "learn/search/order_moves.hpp"

#include <algorithm>
#include <iterator>
#include <map>
#include <numeric>

#include "base/union_find.hpp"
#include "graph/ancestry.hpp"

namespace pgmkit::learn::search {
namespace {

// Returns the parent and the child; any two nodes in order if there is no arc.
std::pair<Node, Node> random_arc(const OrderState& state, Random& random) {
  std::size_t arcs = 0;
  for (const score::Family* family : state.families()) arcs += family->parents.size();
  std::size_t index = random.below(arcs);
  for (const score::Family* family : state.families()) {
    if (index < family->parents.size()) return {family->parents[index], family->child};
    index -= family->parents.size();
  }
  return {state.order().front(), state.order().back()};
}

// The nodes whose families differ, grouped so that both ends of a changed arc are together.
std::map<Node, std::vector<Node>> changed_parts(const Families& before, const Families& after) {
  UnionFind linked(before.size());
  std::vector<Node> changed;
  for (Node node = 0; node < before.size(); ++node) {
    if (before[node] != after[node]) changed.push_back(node);
  }
  for (const Node node : changed) {
    for (const score::Family* family : {before[node], after[node]}) {
      for (const Node parent : family->parents) {
        const bool is_new_or_gone = before[node]->has(parent) != after[node]->has(parent);
        if (is_new_or_gone && before[parent] != after[parent]) linked.join(parent, node);
      }
    }
  }
  std::map<Node, std::vector<Node>> parts;
  for (const Node node : changed) parts[linked.root(node)].push_back(node);
  return parts;
}

}  // namespace

// Turning an arc also breaks every other path between its ends. Those paths are gathered in one
// stretch of the order and cut at one place: next to the parent (GRaSP's tuck; Lam, Andrews &
// Ramsey 2022), next to the child, or anywhere, which lets a long chain change its weakest link.
std::vector<Node> order_with_an_arc_turned(const OrderState& state, Random& random) {
  const auto [parent, child] = random_arc(state, random);
  std::vector<Node> order = state.order();
  const std::size_t first = state.position(parent), last = state.position(child);
  std::vector<std::uint8_t> is_below_parent(order.size()), is_above_child(order.size());
  is_below_parent[parent] = is_above_child[child] = true;
  for (std::size_t place = first + 1; place <= last; ++place) {
    for (const Node above : state.families()[order[place]]->parents) {
      is_below_parent[order[place]] |= is_below_parent[above];
    }
  }
  for (std::size_t place = last; place > first; --place) {
    if (!is_above_child[order[place]]) continue;
    for (const Node above : state.families()[order[place]]->parents) is_above_child[above] = true;
  }
  Node* end = order.data() + last + 1;
  Node* begin =
      std::stable_partition(&order[first], end, [&](Node x) { return !is_below_parent[x]; });
  end = std::stable_partition(begin, end, [&](Node x) { return is_above_child[x]; });
  if (end - begin < 2) {
    random.shuffle(order);
    return order;
  }
  constexpr double kShareAtEachEnd = 0.4;  // a rule of thumb
  const double draw = random.uniform();
  Node* cut = draw < kShareAtEachEnd       ? begin + 1
              : draw < 2 * kShareAtEachEnd ? end - 1
                                           : begin + 1 + random.below(end - begin - 1);
  std::rotate(begin, cut, end);
  return order;
}

score::Work Blend::adopt(const Families& base, const OrderState& changed, double tolerance) {
  score::Work work = 10 * base.size();
  const auto try_nodes = [&](const std::vector<Node>& nodes) {
    double gain = 0;
    for (const Node node : nodes) gain += changed.families()[node]->score - families[node]->score;
    if (!(gain >= -tolerance / 2)) return false;
    Families candidate = families;
    for (const Node node : nodes) candidate[node] = changed.families()[node];
    std::vector<Node> sorted = graph::topological_order(
        changed.order(), [&](Node node) { return candidate[node]->parents; });
    work += 30 * base.size();
    if (sorted.size() < base.size()) return false;
    families = std::move(candidate);
    order = std::move(sorted);
    return true;
  };
  // A part may need another to keep it acyclic, so those refused get a second chance as one.
  std::vector<Node> refused;
  for (const auto& [leader, part] : changed_parts(base, changed.families())) {
    if (!try_nodes(part)) refused.insert(refused.end(), part.begin(), part.end());
  }
  if (!refused.empty()) try_nodes(refused);
  return work;
}

}  // namespace pgmkit::learn::search
