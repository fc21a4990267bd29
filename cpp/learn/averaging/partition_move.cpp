// Partition MCMC (Kuipers & Moffa 2017): Metropolis-Hastings over the layers of a DAG, with the
// parents summed out.
#include "learn/averaging/walk.hpp"

namespace pgmkit::learn::averaging {
namespace {

// Each node's layer. The roots are in layer 0, and no layer is empty.
using Layers = std::vector<std::size_t>;

Layers layers_of(const Graph& graph) {
  Layers layers(graph.size());
  for (const Node node : graph::topological_order(graph)) {
    for (const Node parent : graph[node]) layers[node] = std::max(layers[node], layers[parent] + 1);
  }
  return layers;
}

void shift_from(Layers& layers, std::size_t first, int by) {
  for (std::size_t& layer : layers) layer += layer >= first ? static_cast<std::size_t>(by) : 0;
}

// Into another layer, or a new one. The way back has the same choices.
void move_node(Layers& layers, std::size_t count, Random& random) {
  std::size_t& own = layers[random.below(layers.size())];
  if (std::ranges::count(layers, own) == 1) {
    shift_from(layers, own + 1, -1);
    --count;
  }
  const std::size_t position = random.below(2 * count + 1);
  if (position % 2 == 0) shift_from(layers, position / 2, 1);
  own = position / 2;
}

// Changes the layers, and returns the log odds of proposing the way back against this way.
double propose(Layers& layers, Random& random) {
  const std::size_t count = std::ranges::max(layers) + 1;
  const auto log_subsets = [&](std::size_t layer) {
    return static_cast<double>(std::ranges::count(layers, layer)) * std::numbers::ln2;
  };
  const std::size_t kind = random.below(8);
  if (kind == 0) {
    if (count == 1) return score::kNoScore;
    const std::size_t upper = random.below(count - 1);
    shift_from(layers, upper + 1, -1);
    return -log_subsets(upper);
  }
  if (kind == 1) {
    const std::size_t upper = random.below(count);
    const double log_odds = log_subsets(upper);
    shift_from(layers, upper + 1, 1);
    for (std::size_t& layer : layers) layer += layer == upper && random.below(2) == 1;
    return log_subsets(upper) > 0 && log_subsets(upper + 1) > 0 ? log_odds : score::kNoScore;
  }
  if (kind == 2) {
    const std::size_t first = random.below(layers.size());
    std::swap(layers[first], layers[random.below(layers.size())]);
  } else {
    move_node(layers, count, random);
  }
  return 0;
}

// The listed parent sets that put a node in its layer.
struct Fit {
  kernels::SetKinds split{};
  std::size_t kind = 2;  // at first, one that no layer asks for
  math::Scaled sum = math::Scaled::one();

  void update(Node node, const Layers& layers, const MoveContext& move_context) {
    const Candidates& candidates = move_context.candidates[node];
    const NodeSpan parents = candidates.parents();
    kernels::SetKinds now{};
    for (std::size_t bit = parents.size(); bit-- > 0;) {
      now.barred = 2 * now.barred + (layers[parents[bit]] >= layers[node]);
      now.first = 2 * now.first + (layers[parents[bit]] + 1 == layers[node]);
    }
    const std::size_t wanted = layers[node] > 0;
    if (now.barred != split.barred || now.first != split.first || wanted != kind)
      *this = {now, wanted, move_context.sums(node, now)[wanted]};
  }
};

bool is_in_its_layer(Node node, NodeSpan parents, const Layers& layers) {
  std::size_t depth = 0;
  for (const Node parent : parents) depth = std::max(depth, layers[parent] + 1);
  return depth == layers[node];
}

}  // namespace

void Walk::move_partition(std::size_t proposals, const MoveContext& move_context) {
  const std::size_t nodes = parents_.size();
  // Updates the fits, and returns the log of the factor by which their product grew.
  const auto refit = [&](std::vector<Fit>& fits, const Layers& layers) {
    math::Scaled factor = math::Scaled::one();
    for (Node node = 0; node < nodes; ++node) {
      const math::Scaled before = fits[node].sum;
      if (places_[node]) {
        fits[node].update(node, layers, move_context);
      } else if (!is_in_its_layer(node, parents_[node], layers)) {
        return score::kNoScore;
      }
      if (fits[node].sum.is_zero()) return score::kNoScore;
      factor = (factor * fits[node].sum / before).normalised();
    }
    return factor.log();
  };

  Layers layers = layers_of(parents_), new_layers;
  std::vector<Fit> fits(nodes), new_fits;
  refit(fits, layers);
  for (; proposals > 0; --proposals) {
    const double log_odds = propose(new_layers = layers, move_context.random);
    if (log_odds == score::kNoScore) continue;
    const double gain = refit(new_fits = fits, new_layers);
    if (move_context.random.uniform() >= std::exp(gain + log_odds)) continue;
    layers.swap(new_layers);
    fits.swap(new_fits);
  }
  for (Node node = 0; node < nodes; ++node) {
    if (!places_[node]) continue;
    const Candidates& candidates = move_context.candidates[node];
    const auto& [split, kind, sum] = fits[node];
    choose(node,
           candidates.draw(move_context.level, split, kind, sum, move_context.random.uniform()),
           candidates);
  }
}

}  // namespace pgmkit::learn::averaging
