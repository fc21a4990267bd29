#include "learn/tractable/network.hpp"

#include <algorithm>
#include <numeric>
#include <queue>
#include <unordered_map>

namespace pgmkit::learn::tractable {

namespace {

// A leaf whose best split gains less than so many split penalties looks for hidden ones.
constexpr double kWeakGain = 3;
// A split is made at once if it still gains this share of what the next in the queue promises.
constexpr double kNearlyBest = 0.8;
// On the way, a move may take up so many times the budget.
constexpr std::uint64_t kMaxSizeRatio = 16;

}  // namespace

Network::Network(LeafCache& cache, std::span<const NodeSet> partners, NodeSpan order)
    : cache_(&cache), partners_(partners), circuit_(cache.sample().states(), order) {
  for (Node variable = 0; variable < order.size(); ++variable) trees_.push_back({{}, {variable}});
}

double Network::fit(double split_penalty) const {
  double sum = 0;
  for (Node variable = 0; variable < trees_.size(); ++variable) {
    sum += (*cache_)[variable].log_likelihood + trees_[variable].gain -
           split_penalty * static_cast<double>(trees_[variable].splits.size());
  }
  return sum;
}

std::vector<local::tree::DecisionTree> Network::trees() const {
  const LeafCache& cache = *cache_;
  std::vector<local::tree::DecisionTree> trees;
  for (Node variable = 0; variable < trees_.size(); ++variable) {
    local::tree::DecisionTree& tree =
        trees.emplace_back(local::tree::DecisionTree::stump(cache[variable].counts));
    std::unordered_map<LeafId, std::uint32_t> vertices = {{variable, 0}};
    for (const LeafId first : trees_[variable].splits) {
      const std::uint32_t vertex =
          tree.split(vertices[cache[first].parent], cache[first].step.test, cache[first].counts);
      vertices[first] = vertex;
      vertices[first + 1] = vertex + 1;
    }
  }
  return trees;
}

void Network::plant(std::span<const local::tree::DecisionTree> trees, Worker worker) {
  for (Node variable = 0; variable < trees.size(); ++variable) {
    const local::tree::DecisionTree& tree = trees[variable];
    std::vector<LeafId> leaves(tree.size(), variable);
    for (std::size_t vertex = 0; vertex < tree.size(); ++vertex) {
      if (tree.is_leaf(vertex)) continue;
      worker.checkpoint();
      const LeafId first =
          cache_->split(leaves[vertex], {tree.variables[vertex], tree.states[vertex]}, worker);
      apply(first);
      leaves[tree.branches[vertex]] = first;
      leaves[tree.branches[vertex] + 1] = first + 1;
    }
  }
}

std::optional<Offer> Network::best_offer(LeafId leaf, const Penalties& penalties) {
  const CachedLeaf& own = (*cache_)[leaf];
  const std::vector<local::tree::StateTest>& tests = cache_->sample().tests(own.child).tests;
  const std::size_t position = circuit_.position(own.child);
  offers_.clear();
  for (const auto& [test, gain] : own.candidates) {
    if (gain > penalties.split && circuit_.position(tests[test].variable) < position) {
      offers_.push_back({tests[test], gain - penalties.split});
    }
  }
  if (offers_.empty()) return std::nullopt;
  return circuit_.best_offer(own.child, cache_->path_to(leaf), offers_, penalties.edge,
                             penalties.max_edges - circuit_.edges());
}

void Network::apply(LeafId first) {
  const CachedLeaf& passing = (*cache_)[first];
  circuit_.split(passing.child, cache_->path_to(passing.parent), passing.step.test, first);
  Tree& tree = trees_[passing.child];
  tree.splits.push_back(first);
  *std::ranges::find(tree.leaves, passing.parent) = first;
  tree.leaves.push_back(first + 1);
  tree.gain += cache_->gain(first);
}

// Makes a split whatever it gains, if it fits the budget.
bool Network::force(LeafId first, const Penalties& penalties) {
  const CachedLeaf& passing = (*cache_)[first];
  offers_ = {{passing.step.test, 1}};
  const bool fits = circuit_
                        .best_offer(passing.child, cache_->path_to(passing.parent), offers_, 0,
                                    penalties.max_edges - circuit_.edges())
                        .has_value();
  if (fits) apply(first);
  return fits;
}

// Splits on a whole set of tests if together they pay, and returns the new leaves.
std::vector<LeafId> Network::split_on_hidden(LeafId leaf, const Penalties& penalties,
                                             Worker worker) {
  const LeafCache& cache = *cache_;
  const Node child = cache[leaf].child;
  NodeSet earlier = partners_[child];
  std::erase_if(earlier,
                [&](Node other) { return circuit_.position(other) > circuit_.position(child); });
  const double weight = std::accumulate(cache[leaf].counts.begin(), cache[leaf].counts.end(), 0.0);
  if (earlier.size() < 2 ||
      weight < local::tree::kMinShareToLookAhead * cache.sample().table().total_weight())
    return {};
  const std::vector<local::tree::StateTest>& hidden = cache_->hidden_tests(leaf, earlier, worker);
  if (hidden.empty()) return {};

  const double before = score(penalties);
  std::vector<LeafId> old_splits = trees_[child].splits, leaves = {leaf};
  const auto is_empty = [&](LeafId part) { return std::ranges::max(cache[part].counts) == 0; };
  for (const local::tree::StateTest& test : hidden) {
    for (std::size_t index = leaves.size(); index-- > 0;) {
      const LeafId first = cache_->split(leaves[index], test, worker);
      if (is_empty(first) || is_empty(first + 1)) continue;
      if (&test == &hidden.back() && cache.gain(first) <= penalties.split) continue;
      if (!force(first, penalties)) continue;
      leaves[index] = first;
      leaves.push_back(first + 1);
    }
  }
  if (score(penalties) > before) return leaves;
  clear(child);
  for (const LeafId first : old_splits) apply(first);
  return {};
}

// Penalties mostly rise, so a leaf is scored again only when it comes to the front of the queue.
void Network::grow(NodeSpan variables, const Penalties& penalties, Worker worker) {
  std::priority_queue<std::pair<double, LeafId>> queue;
  const auto net = [&](const Offer& offer) {
    return offer.gain - penalties.edge * static_cast<double>(offer.edges);
  };
  std::vector<LeafId> fresh;
  for (const Node variable : variables) {
    fresh.insert(fresh.end(), trees_[variable].leaves.begin(), trees_[variable].leaves.end());
  }
  for (std::size_t step = 0; !fresh.empty() || !queue.empty(); ++step) {
    if (step % 8 == 0) worker.checkpoint();
    const bool is_fresh = !fresh.empty();
    const LeafId leaf = is_fresh ? fresh.back() : queue.top().second;
    if (is_fresh) {
      fresh.pop_back();
    } else {
      queue.pop();
    }
    const std::optional<Offer> offer = best_offer(leaf, penalties);
    if (is_fresh && (!offer || offer->gain < kWeakGain * penalties.split)) {
      const std::vector<LeafId> below = split_on_hidden(leaf, penalties, worker);
      fresh.insert(fresh.end(), below.begin(), below.end());
      if (!below.empty()) continue;
    }
    if (!offer) continue;
    if (is_fresh || (!queue.empty() && net(*offer) < kNearlyBest * queue.top().first)) {
      queue.emplace(net(*offer), leaf);
      continue;
    }
    const LeafId first = cache_->split(leaf, offer->test, worker);
    apply(first);
    fresh = {first, first + 1};
  }
}

void Network::grow(const Penalties& penalties, Worker worker) {
  const std::vector<Node> all = circuit_.order();
  grow(all, penalties, worker);
  grow(all, penalties, worker);
}

bool Network::tests(Node child, Node parent) const {
  return std::ranges::any_of(trees_[child].splits, [&](LeafId first) {
    return (*cache_)[first].step.test.variable == parent;
  });
}

void Network::clear(Node variable) {
  circuit_.clear(variable);
  trees_[variable] = {{}, {variable}};
}

void Network::try_move(Node variable, std::size_t position, const Penalties& penalties,
                       double to_beat, Worker worker) {
  const std::size_t from = circuit_.position(variable);
  const std::size_t low = std::min(from, position), high = std::max(from, position);
  NodeSet regrown;
  for (std::size_t place = low; place <= high; ++place) {
    const Node other = circuit_.variable_at(place);
    if (other == variable || place == position || tests(other, variable) ||
        tests(variable, other)) {
      regrown.push_back(other);
    }
  }
  std::vector<Tree> saved;
  for (const Node other : regrown) saved.push_back(trees_[other]);
  const auto undo = [&] {
    circuit_.restore();
    for (std::size_t index = 0; index < regrown.size(); ++index) {
      trees_[regrown[index]] = std::move(saved[index]);
    }
  };
  circuit_.mark();
  try {
    for (const Node other : regrown) clear(other);
    for (std::size_t step = 0; step < high - low; ++step) {
      if (step % 8 == 0) worker.checkpoint();
      const std::size_t upper = from < position ? low + step : high - 1 - step;
      if (circuit_.edges_to_exchange(upper) > kMaxSizeRatio * penalties.max_edges) return undo();
      circuit_.exchange(upper);
    }
    if (circuit_.edges() > penalties.max_edges) return undo();
    grow(regrown, penalties, worker);
  } catch (...) {
    undo();
    throw;
  }
  if (score(penalties) <= to_beat) undo();
}

}  // namespace pgmkit::learn::tractable
