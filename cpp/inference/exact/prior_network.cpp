#include "inference/exact/prior_network.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "inference/exact/elimination.hpp"
#include "inference/exact/propagation.hpp"

namespace pgmkit::inference::exact {
namespace {

// These choose among exact methods, by rough sizes and times. They change no answer.
constexpr double kMaxTreeTerms = 2e6;
constexpr double kMaxJointCells = 1 << 18;
constexpr double kTimeToEliminate = 1e5, kTimePerJointCell = 60, kTimePerTerm = 0.5;

}  // namespace

PriorNetwork::PriorNetwork(const model::FactorGraph& graph, const kernels::CircuitLoops& loops,
                           double max_bytes, Worker worker)
    : graph_(graph), loops_(loops), max_bytes_(max_bytes) {
  try {
    const Plan plan = make_plan(graph, {}, true, worker);
    if (plan.terms <= kMaxTreeTerms) tree_.emplace(plan, graph, max_bytes, worker);
  } catch (const TooDense&) {
    // The ancestors of a few variables may still be easy.
  }
}

double PriorNetwork::time_for_probabilities(double cells) const {
  return std::min(time_for_conditionals(cells) / 3, kTimeToEliminate);
}

double PriorNetwork::time_for_conditionals(double cells) const {
  if (!tree_) return std::numeric_limits<double>::infinity();
  return 3 * kTimePerTerm * static_cast<double>(tree_->terms) * std::max(cells, 4.0);
}

std::vector<double> PriorNetwork::probabilities(const Cells& cells, Worker worker) const {
  if (cells.variables.empty()) return std::vector<double>(cells.count, 1.0);
  double size = 1;
  for (const Node variable : cells.variables) size *= states(variable);
  const double by_tree = time_for_conditionals(static_cast<double>(cells.count)) / 3;
  if (size <= kMaxJointCells && kTimeToEliminate + kTimePerJointCell * size < by_tree) {
    try {
      return from_joint(cells, static_cast<std::size_t>(size), worker);
    } catch (const TooDense&) {
      // With the variables fixed, one cell at a time, no clique has to hold them all.
    }
  }
  return conditionals(cells, {}, worker);
}

std::vector<double> PriorNetwork::conditionals(const Cells& cells, std::vector<double*> posteriors,
                                               Worker worker) const {
  const std::size_t width = cells.variables.size();
  std::vector<std::uint16_t> codes(width * cells.count);
  Question question = nothing_observed();
  for (std::size_t axis = 0; axis < width; ++axis) {
    count::Column& column = question.columns[cells.variables[axis]];
    std::uint16_t* const own = codes.data() + axis * cells.count;
    for (std::size_t cell = 0; cell < cells.count; ++cell) {
      write_code(own, column.states, cell, cells.states[cell * width + axis]);
    }
    column.codes = own;
  }
  std::vector<double> result(cells.count);
  question.rows = cells.count;
  question.log_weights = result.data();
  question.posteriors = std::move(posteriors);
  if (tree_) {
    propagate(*tree_, graph_, question, &loops_, max_bytes_, worker);
  } else {
    eliminate(graph_, question, max_bytes_, worker);
  }
  for (double& weight : result) weight = std::exp(weight);
  return result;
}

Question PriorNetwork::nothing_observed() const {
  Question question;
  question.columns.reserve(graph_.states.size());
  for (const std::uint32_t states : graph_.states) question.columns.push_back({nullptr, states});
  return question;
}

std::vector<double> PriorNetwork::from_joint(const Cells& cells, std::size_t size,
                                             Worker worker) const {
  std::vector<double> joint(size), result(cells.count);
  double log_weight;
  Question question = nothing_observed();
  question.log_weights = &log_weight;
  eliminate_for_joint(graph_, question, cells.variables, joint.data(), max_bytes_, worker);
  const std::uint32_t* state = cells.states.data();
  for (double& probability : result) {
    std::size_t index = 0;
    for (const Node variable : cells.variables) index = index * states(variable) + *state++;
    probability = joint[index];
  }
  return result;
}

}  // namespace pgmkit::inference::exact
