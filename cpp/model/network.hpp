// Sampling and likelihood for a Bayesian network, whatever kinds of node it has.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/run.hpp"
#include "model/conditional.hpp"

namespace pgmkit::model {

// Node k describes column k, and its parents come before it.
class Network {
 public:
  // Throws std::invalid_argument if a parent is not yet in the network.
  void add(std::shared_ptr<const Conditional> distribution, count::Axes parents);

  // Forward sampling. values[k] is the writable storage that column k views. A row depends
  // only on the seed and on its own position, not on the threads or the number of rows.
  void sample(const Rows& rows, std::span<void* const> values, std::size_t count,
              std::uint64_t seed, Worker worker) const;

  // Writes each complete row's log-probability.
  void log_likelihood(const Rows& rows, std::span<double> totals, Worker worker) const;

  std::size_t size() const { return nodes_.size(); }
  const Conditional& distribution(std::size_t node) const { return *nodes_[node].distribution; }
  const count::Axes& family(std::size_t node) const { return nodes_[node].family; }
  // Throws std::invalid_argument unless the columns are of the nodes' kinds and sizes.
  void require_fit(const Rows& rows) const;

 private:
  struct Node {
    std::shared_ptr<const Conditional> distribution;
    count::Axes family;
  };

  std::vector<Node> nodes_;
};

}  // namespace pgmkit::model
