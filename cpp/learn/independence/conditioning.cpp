#include "learn/independence/conditioning.hpp"

#include <algorithm>
#include <utility>

namespace pgmkit::learn::independence {

constexpr std::size_t kRankedPerMember = 3;  // a rule of thumb

Conditioning::Conditioning(const Graph& graph) : graph_(graph), families_(graph.nodes) {
  for (Node child = 0; child < graph.nodes; ++child) {
    for (Node parent = 0; parent < graph.nodes; ++parent) {
      if (graph.may_be_parent[child * graph.nodes + parent])
        families_[child].candidates.push_back(parent);
    }
  }
  for (const auto& [x, middle, y] : graph.non_colliders) {
    const std::size_t a = place_of(middle, x), b = place_of(middle, y);
    if (a == kNoNode || b == kNoNode) continue;
    auto& [candidates, exclusive] = families_[middle];
    exclusive.resize(candidates.size() * candidates.size());
    exclusive[a * candidates.size() + b] = exclusive[b * candidates.size() + a] = true;
  }
  if (graph.skeleton != nullptr) find_blocks();
}

// Hopcroft & Tarjan (1973). Two edges lie on a common cycle just if they are in one block.
void Conditioning::find_blocks() {
  const std::size_t nodes = graph_.nodes;
  visited_.assign(nodes, kNoNode);
  std::vector<Node> order, above(nodes, kNoNode), lowest(nodes), next(nodes);
  const auto enter = [&](Node node) {
    lowest[node] = visited_[node] = static_cast<Node>(order.size());
    order.push_back(node);
    return node;
  };
  for (Node root = 0; root < nodes; ++root) {
    for (Node node = visited_[root] == kNoNode ? enter(root) : kNoNode; node != kNoNode;) {
      const Node other = next[node]++;
      if (other == nodes) {
        const Node done = std::exchange(node, above[node]);
        if (node != kNoNode) lowest[node] = std::min(lowest[node], lowest[done]);
      } else if (graph_.skeleton[node * nodes + other] && visited_[other] == kNoNode) {
        above[other] = node;
        node = enter(other);
      } else if (graph_.skeleton[node * nodes + other]) {
        lowest[node] = std::min(lowest[node], visited_[other]);
      }
    }
  }
  block_.resize(nodes);
  for (const Node node : order) {
    const bool starts_block = above[node] == kNoNode || lowest[node] >= visited_[above[node]];
    block_[node] = starts_block ? node : block_[above[node]];
  }
}

Node Conditioning::place_of(Node child, Node parent) const {
  const NodeSet& nodes = families_[child].candidates;
  const auto found = std::ranges::lower_bound(nodes, parent);
  return found != nodes.end() && *found == parent ? static_cast<Node>(found - nodes.begin())
                                                  : kNoNode;
}

bool Conditioning::is_between(Node node, Node child, Node other) const {
  return node != other && (block_.empty() || block_of(child, node) == block_of(child, other));
}

NodeSet Conditioning::pool(Node child, Node other, std::size_t max_ranked) const {
  const double* of_child = graph_.marginal_log_p + child * graph_.nodes;
  const double* of_other = graph_.marginal_log_p + other * graph_.nodes;
  const NodeSet& candidates = families_[child].candidates;
  std::vector<std::pair<double, Node>> ranked;
  ranked.reserve(candidates.size());
  for (Node place = 0; place < candidates.size(); ++place) {
    const Node node = candidates[place];
    if (is_between(node, child, other))
      ranked.emplace_back(std::max(of_child[node], of_other[node]), place);
  }
  // One of the first few nearly always separates a pair, and a hub has hundreds.
  const auto few = ranked.begin() + std::min(ranked.size(), max_ranked);
  for (auto next = ranked.begin(); next != few; ++next) {
    std::iter_swap(next, std::ranges::min_element(next, ranked.end(), {},
                                                  [](const auto& entry) { return entry.first; }));
  }
  NodeSet places(ranked.size());
  std::ranges::transform(ranked, places.begin(), [](const auto& entry) { return entry.second; });
  return places;
}

bool Conditioning::Family::admits(NodeSpan places, Node place) const {
  const auto clashes = [&](Node other) { return exclusive[place * candidates.size() + other]; };
  return exclusive.empty() || std::ranges::none_of(places, clashes);
}

void Conditioning::for_each_set(Pair pair, Sizes sizes, Worker worker,
                                const std::function<bool(NodeSpan)>& visit) const {
  std::size_t steps = 0;
  NodeSet chosen, set, places_for_x;
  const auto is_set_of_x = [&] {
    places_for_x.clear();
    return std::ranges::all_of(set, [&](Node node) {
      const Node place = place_of(pair.x, node);
      const bool fits = place != kNoNode && is_between(node, pair.x, pair.y) &&
                        families_[pair.x].admits(places_for_x, place);
      places_for_x.push_back(place);
      return fits;
    });
  };
  for (const Node child : {pair.x, pair.y}) {
    const Family& family = families_[child];
    const auto admits = [&](NodeSpan places, Node place) {
      if (++steps % 4096 == 0) worker.checkpoint();
      return family.admits(places, place);
    };
    std::size_t sets_left = 0;
    bool goes_on = true;
    const auto use = [&](NodeSpan places) {
      set.clear();
      for (const Node place : places) set.push_back(family.candidates[place]);
      goes_on = (child == pair.y && is_set_of_x()) || visit(set);
      return goes_on && --sets_left > 0;
    };
    const NodeSet places =
        pool(child, child == pair.x ? pair.y : pair.x, kRankedPerMember * sizes.most);
    for (std::size_t size = sizes.least; size <= std::min(sizes.most, places.size()); ++size) {
      sets_left = sizes.max_sets;
      for_each_subset(places, size, chosen, admits, use);
      if (!goes_on) return;
    }
  }
}

}  // namespace pgmkit::learn::independence
