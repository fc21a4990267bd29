#include "model/network.hpp"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace pgmkit::model {

void Network::add(std::shared_ptr<const Conditional> distribution, count::Axes parents) {
  if (std::ranges::any_of(parents, [&](std::size_t parent) { return parent >= nodes_.size(); })) {
    throw std::invalid_argument("parents must be added before their children");
  }
  parents.push_back(nodes_.size());
  nodes_.push_back({std::move(distribution), std::move(parents)});
}

void Network::sample(const Rows& rows, std::span<void* const> values, std::size_t count,
                     std::uint64_t seed, Worker worker) const {
  require_fit(rows);
  worker.for_each(count::block_count(count), [&](std::size_t index, Worker) {
    for (std::size_t column = 0; column < nodes_.size(); ++column) {
      const auto& [distribution, family] = nodes_[column];
      const Random random(seed, index * nodes_.size() + column);
      distribution->draw(rows, family, count::row_block(index, count), random, values[column]);
    }
  });
}

void Network::log_likelihood(const Rows& rows, std::span<double> totals, Worker worker) const {
  require_fit(rows);
  worker.for_each(count::block_count(totals.size()), [&](std::size_t index, Worker) {
    const count::RowBlock block = count::row_block(index, totals.size());
    std::fill_n(&totals[block.first], block.size, 0.0);
    for (const auto& [distribution, family] : nodes_) {
      distribution->add_log_probabilities(rows, family, block, &totals[block.first]);
    }
  });
}

void Network::require_fit(const Rows& rows) const {
  const auto fits = [&](const Node& node) { return node.distribution->fits(rows, node.family); };
  if (rows.columns.size() != nodes_.size() || !std::ranges::all_of(nodes_, fits)) {
    throw std::invalid_argument("the columns do not match the network's nodes");
  }
}

}  // namespace pgmkit::model
