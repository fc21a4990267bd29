#include "inference/markov/tables.hpp"

#include <algorithm>
#include <numeric>

#include "inference/exact/elimination_order.hpp"

namespace pgmkit::inference::markov {
namespace {

// The first is a rule of thumb. The second keeps exp() within doubles, which end near e^-708.
constexpr double kCellsPerFeature = 256, kMaxLogRange = 600;

// The last k axes of a table are a table too, and each feature enters at its first variable's.
// Building one from the next costs a pair feature far fewer cells than the whole table has.
class Stages {
 public:
  Stages(const MarkovNetwork& network, const Bundle& bundle)
      : sizes(bundle.scope.size() + 1, 1),
        entering(bundle.scope.size()),
        network_(network),
        scope_(bundle.scope) {
    for (std::size_t axis = scope_.size(); axis-- > 0;) {
      sizes[axis] = sizes[axis + 1] * network.states[scope_[axis]];
    }
    for (const Index feature : bundle.features) {
      const Node first = network.subjects[network.features[feature][0]];
      entering[std::ranges::lower_bound(scope_, first) - scope_.begin()].push_back(feature);
    }
  }

  // Passes each run of cells that meets the conditions, among the axes from `axis` on.
  template <class Use>
  void for_each_run(std::size_t axis, std::span<const Index> conditions, double* cells,
                    const Use& use) const {
    if (conditions.empty()) return use(std::span(cells, sizes[axis]));
    if (network_.subjects[conditions[0]] == scope_[axis]) {
      for (const Index state : network_.allowed[conditions[0]]) {
        for_each_run(axis + 1, conditions.subspan(1), cells + state * sizes[axis + 1], use);
      }
      return;
    }
    for (std::size_t first = 0; first < sizes[axis]; first += sizes[axis + 1]) {
      for_each_run(axis + 1, conditions, cells + first, use);
    }
  }

  std::vector<std::size_t> sizes;
  std::vector<std::vector<Index>> entering;

 private:
  const MarkovNetwork& network_;
  const NodeSet& scope_;
};

// A graph of treewidth w has at most w edges for each variable. Only pairs are counted.
bool is_plainly_dense(const MarkovNetwork& network, double max_cells) {
  const double max_edges = network.size() * std::log2(max_cells);
  if (static_cast<double>(network.weights.size()) <= max_edges) return false;
  std::vector<std::uint64_t> edges;
  for (std::size_t feature = 0; feature < network.weights.size(); ++feature) {
    const auto conditions = network.features[feature];
    if (conditions.size() < 2) continue;
    const Node first = network.subjects[conditions.front()],
               last = network.subjects[conditions.back()];
    if (network.states[first] > 1 && network.states[last] > 1) {
      edges.push_back(std::uint64_t{first} << 32 | last);
    }
  }
  std::ranges::sort(edges);
  return static_cast<double>(std::unique(edges.begin(), edges.end()) - edges.begin()) > max_edges;
}

// Without `fills`, the tables are left empty.
void add_chain(const MarkovNetwork& network, Index feature, bool fills, Tables& tables) {
  const auto conditions = network.features[feature];
  model::FactorGraph& graph = tables.graph;
  Node so_far = kNoNode;
  for (const Index condition : conditions) {
    const Node variable = network.subjects[condition],
               next = static_cast<Node>(graph.states.size());
    graph.states.push_back(2);
    model::Factor& link = graph.factors.emplace_back(model::Factor{{variable, next}, {}});
    if (so_far != kNoNode) link.scope.insert(link.scope.begin(), so_far);
    if (fills) {
      const std::size_t states = network.states[variable], offset = so_far == kNoNode ? 0 : states;
      for (std::size_t row = 0; row < offset + states; ++row) {
        link.values.insert(link.values.end(), {1, 0});
      }
      for (const Index state : network.allowed[condition]) {
        std::swap(link.values[2 * (offset + state)], link.values[2 * (offset + state) + 1]);
      }
    }
    so_far = next;
  }
  if (fills) tables.add({so_far}, {0, network.weights[feature]});
}

}  // namespace

double cell_count(const MarkovNetwork& network, NodeSpan scope) {
  double product = 1;
  for (const Node variable : scope) product *= network.states[variable];
  return product;
}

Bundle everything(const MarkovNetwork& network) {
  Bundle bundle{NodeSet(network.size()), std::vector<Index>(network.weights.size()), true};
  std::iota(bundle.scope.begin(), bundle.scope.end(), 0);
  std::iota(bundle.features.begin(), bundle.features.end(), 0);
  return bundle;
}

Layout::Layout(const MarkovNetwork& network, bool leaves_long_ones, Worker worker) {
  std::vector<NodeSet> scopes;
  std::vector<Index> order = everything(network).features;
  for (const Index feature : order) scopes.push_back(network.scope(feature));
  std::ranges::stable_sort(order, [&](Index a, Index b) {
    return scopes[a].size() != scopes[b].size() ? scopes[a].size() > scopes[b].size()
                                                : scopes[a] < scopes[b];
  });
  std::vector<std::vector<Index>> having(network.size());  // by variable: bundles, widest first
  const auto home_of = [&](const NodeSet& scope) -> Bundle* {
    const Node rarest = std::ranges::min(scope, {}, [&](Node own) { return having[own].size(); });
    for (const Index index : having[rarest]) {
      if (bundles[index].scope.size() <= scope.size()) break;
      if (std::ranges::includes(bundles[index].scope, scope)) return &bundles[index];
    }
    return nullptr;
  };
  for (auto first = order.begin(), end = first; first != order.end(); first = end) {
    worker.checkpoint();
    const NodeSet& scope = scopes[*first];
    end = std::find_if(first, order.end(), [&](Index other) { return scopes[other] != scope; });
    if (Bundle* const home = home_of(scope)) {
      home->features.insert(home->features.end(), first, end);
    } else if (leaves_long_ones && scope.size() > 1 &&
               cell_count(network, scope) > kCellsPerFeature * static_cast<double>(end - first)) {
      long_ones.insert(long_ones.end(), first, end);
    } else {
      for (const Node own : scope) having[own].push_back(static_cast<Index>(bundles.size()));
      bundles.push_back({scope, {first, end}});
    }
  }
}

std::vector<double> log_table(const MarkovNetwork& network, const Bundle& bundle, Worker worker) {
  const Stages stages(network, bundle);
  std::vector<double> logs(stages.sizes[0]);
  for (std::size_t axis = bundle.scope.size(); axis-- > 0;) {
    const Node variable = bundle.scope[axis];
    const std::size_t size = stages.sizes[axis + 1];
    for (std::size_t state = network.states[variable]; state-- > 0;) {
      const double bias =
          bundle.has_biases ? network.biases[network.first_cell[variable] + state] : 0;
      for (std::size_t cell = 0; cell < size; ++cell) logs[state * size + cell] = logs[cell] + bias;
    }
    for (const Index feature : stages.entering[axis]) {
      if (size > 4096) worker.checkpoint();
      stages.for_each_run(axis, network.features[feature], logs.data(),
                          [weight = network.weights[feature]](std::span<double> run) {
                            for (double& log : run) log += weight;
                          });
    }
  }
  return logs;
}

void add_feature_totals(const MarkovNetwork& network, const Bundle& bundle, std::span<double> cells,
                        double weight, std::span<double> totals) {
  const Stages stages(network, bundle);
  for (std::size_t axis = 0; axis < bundle.scope.size(); ++axis) {
    for (const Index feature : stages.entering[axis]) {
      double total = 0;
      stages.for_each_run(
          axis, network.features[feature], cells.data(),
          [&](std::span<double> run) { total = std::accumulate(run.begin(), run.end(), total); });
      totals[feature] += weight * total;
    }
    const std::size_t size = stages.sizes[axis + 1];
    for (std::size_t first = size; first < stages.sizes[axis]; first += size) {
      for (std::size_t cell = 0; cell < size; ++cell) cells[cell] += cells[first + cell];
    }
  }
}

void Tables::add(const NodeSet& scope, std::vector<double> logs) {
  double largest = std::ranges::max(logs), spread = 0;
  if (largest == kNever) largest = 0;
  for (const double log : logs) spread = log == kNever ? spread : std::max(spread, largest - log);
  const double copies = std::floor(spread / kMaxLogRange) + 1;
  for (double& log : logs) log = std::exp((log - largest) / copies);
  graph.factors.insert(graph.factors.end(), static_cast<std::size_t>(copies),
                       model::Factor{scope, std::move(logs)});
  log_scale += largest;
}

std::optional<Tables> sparse_tables(const MarkovNetwork& network, double max_cells, Worker worker) {
  if (is_plainly_dense(network, max_cells)) return std::nullopt;
  const Layout layout(network, true, worker);
  if (std::isfinite(max_cells)) {
    Tables shape{{network.states, {}}};
    for (const Bundle& bundle : layout.bundles) shape.graph.factors.push_back({bundle.scope, {}});
    for (const Index feature : layout.long_ones) add_chain(network, feature, false, shape);
    if (!exact::has_small_cliques(shape.graph, max_cells, worker)) return std::nullopt;
  }
  Tables tables{{network.states, {}}};
  for (Node variable = 0; variable < network.size(); ++variable) {
    std::vector<double> logs = log_table(network, {{variable}, {}, true}, worker);
    if (std::ranges::any_of(logs, [](double log) { return log != 0; })) {
      tables.add({variable}, std::move(logs));
    }
  }
  for (const Bundle& bundle : layout.bundles) {
    tables.add(bundle.scope, log_table(network, bundle, worker));
  }
  for (const Index feature : layout.long_ones) add_chain(network, feature, true, tables);
  return tables;
}

}  // namespace pgmkit::inference::markov
