// Tractable ordering-based search: the best network of trees whose circuit fits a budget.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include "count/table.hpp"
#include "learn/tractable/network.hpp"
#include "learn/tractable/smoothing.hpp"

namespace pgmkit::learn::tractable {

struct Model {
  std::vector<Node> order;
  std::vector<local::tree::DecisionTree> trees;  // before they are pruned
  Smoothing smoothing;
};

// Outlives the search, so that a run that ends early still has a result.
class BestModel {
 public:
  // Starts with independent variables.
  explicit BestModel(const count::Table& table);

  // Keeps the network if it fits the training rows best so far; one grown on only some of them has
  // its fit scaled up. Any thread may call it.
  void offer(const Network& network);
  // Keeps a finished model, which no later offer replaces.
  void settle(Model model);

  const Model& model() const { return model_; }
  // The log-likelihood less the penalty of the splits.
  double score() const { return score_; }
  std::atomic<double> share_done = 0;

 private:
  const double weight_;
  std::mutex mutex_;
  Model model_;
  bool is_final_ = false;
  std::atomic<double> score_ = 0;
};

struct Task {
  const count::Table& training;
  // Either, or both, may be null. `validation` is apart from the training rows, or else, if there
  // is a `rehearsal`, it and that are two parts of them.
  const count::Table *validation, *rehearsal;
  std::span<const std::uint8_t> allowed;  // as for Sample
  std::uint64_t max_edges;                // at least the total number of states
  std::uint64_t restarts, seed;
  bool has_deadline;
};

void learn(const Task& task, BestModel& best, Worker worker);

}  // namespace pgmkit::learn::tractable
