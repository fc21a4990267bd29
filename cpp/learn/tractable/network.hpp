// A network of trees and its circuit, which change together by Split and Swap.
#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "learn/tractable/circuit.hpp"
#include "learn/tractable/leaf_cache.hpp"

namespace pgmkit::learn::tractable {

// The score is log-likelihood - split * splits - edge * edges.
struct Penalties {
  double split, edge;
  std::uint64_t max_edges;
};

class Network {
 public:
  // Of independent variables. `partners` has, for each, those that may tell about it only together.
  // It and the cache must outlive the network.
  Network(LeafCache& cache, std::span<const NodeSet> partners, NodeSpan order);

  const Circuit& circuit() const { return circuit_; }
  // Of the rows that it is grown on.
  double weight() const { return cache_->sample().table().total_weight(); }
  // The score before the edges are paid for.
  double fit(double split_penalty) const;
  double score(const Penalties& penalties) const {
    return fit(penalties.split) - penalties.edge * static_cast<double>(circuit_.edges());
  }
  std::vector<local::tree::DecisionTree> trees() const;

  // Gives independent variables these trees, which must fit the order.
  void plant(std::span<const local::tree::DecisionTree> trees, Worker worker);

  // Split: makes the best split of these variables' trees until none pays. If the run ends
  // meanwhile, the network is still whole and within the budget.
  void grow(NodeSpan variables, const Penalties& penalties, Worker worker);
  // The same for all variables, and again for the splits that this has made cheaper.
  void grow(const Penalties& penalties, Worker worker);

  // Swap, repeated: takes the variable to a position, and regrows its tree and those of the
  // neighbours that it passes. Undoes it all unless the score then exceeds `to_beat`.
  void try_move(Node variable, std::size_t position, const Penalties& penalties, double to_beat,
                Worker worker);

 private:
  struct Tree {
    std::vector<LeafId> splits;  // the first child of each, parents first
    std::vector<LeafId> leaves;
    double gain = 0;
  };

  std::optional<Offer> best_offer(LeafId leaf, const Penalties& penalties);
  void apply(LeafId first);
  std::vector<LeafId> split_on_hidden(LeafId leaf, const Penalties& penalties, Worker worker);
  bool force(LeafId first, const Penalties& penalties);
  bool tests(Node child, Node parent) const;
  void clear(Node variable);

  LeafCache* cache_;
  std::span<const NodeSet> partners_;
  Circuit circuit_;
  std::vector<Tree> trees_;
  std::vector<Offer> offers_;
};

}  // namespace pgmkit::learn::tractable
