// Greedy elimination under several rules, repeated with noise while that may pay.
#include "inference/exact/elimination_order.hpp"

#include <algorithm>
#include <cmath>
#include <queue>
#include <tuple>
#include <utility>

#include "base/random.hpp"

namespace pgmkit::inference::exact {
namespace {

// 800 TB of doubles.
constexpr double kHopelessCells = 1e14;
constexpr std::size_t kMaxTries = 200;  // a rule of thumb; the work usually ends them sooner

enum class Rule { fill, weighted_fill, size };
constexpr Rule kRules[] = {Rule::weighted_fill, Rule::fill, Rule::size};

// The moral graph, with what it would cost to eliminate each variable kept up to date.
class Eliminator {
 public:
  Eliminator(const model::FactorGraph& graph, const std::vector<bool>& last)
      : last_(&last), vertices_(graph.states.size()) {
    for (Node node = 0; node < vertices_.size(); ++node) {
      vertices_[node].states = graph.states[node];
      vertices_[node].log_states = vertices_[node].log_cells = std::log2(graph.states[node]);
    }
    for (const model::Factor& factor : graph.factors) join_all(factor.scope);
  }

  std::vector<Node> order;
  double cells = 0;  // of the cliques so far
  double work = 0;   // in visits to a vertex

  bool is_done() const { return order.size() == vertices_.size(); }

  // Those whose neighbours are all joined already, which no rule can improve on.
  void eliminate_simplicial() {
    for (Node node = 0; node < vertices_.size(); ++node) touch(node);
    for (std::size_t next = 0; next < touched_.size(); ++next) {
      const Node node = touched_[next];
      Vertex& vertex = vertices_[node];
      vertex.is_touched = false;
      if (!vertex.is_gone && vertex.fill == 0 && !is_last(node)) eliminate(node);
    }
    touched_.clear();
  }

  // Gives up once the cliques have more than `max_cells`.
  void eliminate_rest(Rule rule, double noise, Random random, double max_cells, Worker worker) {
    using Entry = std::tuple<bool, double, Node, std::uint32_t>;
    std::priority_queue<Entry, std::vector<Entry>, std::greater<>> queue;
    for (Node node = 0; node < vertices_.size(); ++node) {
      if (!vertices_[node].is_gone) touch(node);
    }
    while (!is_done() && cells <= max_cells) {
      for (const Node node : touched_) {
        Vertex& vertex = vertices_[node];
        vertex.is_touched = false;
        if (vertex.is_gone) continue;
        const double cost = vertex.cost(rule) * (1 + noise * random.uniform());
        queue.emplace(is_last(node), cost, node, ++vertex.version);
      }
      work += static_cast<double>(touched_.size());
      touched_.clear();
      const auto [late, cost, node, version] = queue.top();
      queue.pop();
      if (version != vertices_[node].version) continue;
      if (order.size() % 256 == 255) worker.checkpoint();
      eliminate(node);
    }
  }

 private:
  struct Vertex {
    NodeSet neighbours;
    double states, log_states;
    double log_cells;             // of the clique that it would leave
    double neighbour_states = 0;  // their sum
    double fill = 0;              // pairs of neighbours that are not joined
    double weighted_fill = 0;     // the same, each counted by the product of its states
    std::uint32_t version = 0;
    bool is_gone = false, is_touched = false;

    double cost(Rule rule) const {
      if (fill == 0) return 0;
      if (rule == Rule::size) return std::exp2(std::min(log_cells, 1000.0));
      return (rule == Rule::fill ? fill : weighted_fill) + log_cells / 1024;
    }
  };

  bool is_last(Node node) const { return !last_->empty() && (*last_)[node]; }

  void touch(Node node) {
    if (!std::exchange(vertices_[node].is_touched, true)) touched_.push_back(node);
  }

  void join_all(NodeSpan nodes) {
    for (std::size_t second = 1; second < nodes.size(); ++second) {
      for (const Node first : nodes.first(second)) join(first, nodes[second]);
    }
  }

  void join(Node first, Node second) {
    if (vertices_[first].neighbours.size() > vertices_[second].neighbours.size()) {
      std::swap(first, second);
    }
    Vertex &few = vertices_[first], &many = vertices_[second];
    if (few.states == 1 || many.states == 1) return;  // a constant ties nothing together
    if (std::ranges::binary_search(few.neighbours, second)) return;
    double common = 0, common_states = 0;
    for (const Node node : few.neighbours) {
      if (!std::ranges::binary_search(many.neighbours, node)) continue;
      Vertex& third = vertices_[node];
      third.fill -= 1;
      third.weighted_fill -= few.states * many.states;
      common += 1;
      common_states += third.states;
      touch(node);
    }
    work += static_cast<double>(few.neighbours.size()) / 4;
    for (const auto& [node, other] : {std::pair(first, second), std::pair(second, first)}) {
      Vertex &vertex = vertices_[node], &added = vertices_[other];
      vertex.fill += static_cast<double>(vertex.neighbours.size()) - common;
      vertex.weighted_fill += added.states * (vertex.neighbour_states - common_states);
      vertex.neighbour_states += added.states;
      vertex.log_cells += added.log_states;
      vertex.neighbours.insert(std::ranges::lower_bound(vertex.neighbours, other), other);
    }
  }

  void eliminate(Node node) {
    Vertex& gone = vertices_[node];
    cells += std::exp2(std::min(gone.log_cells, 1000.0));
    if (cells > kHopelessCells) return;
    if (gone.fill > 0) join_all(gone.neighbours);
    for (const Node neighbour : gone.neighbours) {
      Vertex& vertex = vertices_[neighbour];
      // It loses the pairs of `node` with those of its neighbours that are outside the clique.
      vertex.fill -= static_cast<double>(vertex.neighbours.size() - gone.neighbours.size());
      vertex.neighbour_states -= gone.states;
      vertex.weighted_fill -=
          gone.states * (vertex.neighbour_states - (gone.neighbour_states - vertex.states));
      vertex.log_cells -= gone.log_states;
      vertex.neighbours.erase(std::ranges::lower_bound(vertex.neighbours, node));
      touch(neighbour);
    }
    gone.neighbours = {};
    gone.is_gone = true;
    order.push_back(node);
  }

  const std::vector<bool>* last_;
  std::vector<Vertex> vertices_;
  std::vector<Node> touched_;
};

}  // namespace

std::vector<Node> elimination_order(const model::FactorGraph& graph, const std::vector<bool>& last,
                                    bool for_reuse, Worker worker) {
  Eliminator start(graph, last);
  start.eliminate_simplicial();
  if (start.is_done()) return std::move(start.order);

  // A visit to a vertex takes about as long as compiling ten cells.
  const double work_per_cell = for_reuse ? 0.4 : 0.02, max_work = 3e6;
  std::vector<Node> best;
  double min_cells = kHopelessCells, work = 0;
  for (std::size_t attempt = 0; attempt < kMaxTries; ++attempt) {
    const bool is_noisy = attempt >= std::size(kRules);
    if (is_noisy && (best.empty() || work > max_work)) break;
    if (work > work_per_cell * min_cells) break;
    worker.checkpoint();
    Eliminator trial = start;
    trial.eliminate_rest(kRules[attempt % std::size(kRules)],
                         is_noisy ? 0.1 * (1 + attempt % 8) : 0, Random(attempt), min_cells,
                         worker);
    work += trial.work - start.work + static_cast<double>(graph.states.size());
    if (trial.is_done() && trial.cells < min_cells) {
      min_cells = trial.cells;
      best = std::move(trial.order);
    }
  }
  if (best.empty()) throw TooDense{sizeof(double) * kHopelessCells};
  return best;
}

bool has_small_cliques(const model::FactorGraph& graph, double max_cells, Worker worker) {
  const std::vector<bool> none_last;
  Eliminator trial(graph, none_last);
  trial.eliminate_simplicial();
  trial.eliminate_rest(kRules[0], 0, Random(0), max_cells, worker);
  return trial.is_done() && trial.cells <= max_cells;
}

}  // namespace pgmkit::inference::exact
