// A diagram given one row of evidence, and the questions that this makes easy.
#pragma once

#include <span>
#include <vector>

#include "inference/exact/question.hpp"
#include "inference/tractable/decision_diagram.hpp"

namespace pgmkit::inference::tractable {

// Holds if the variable is in any of the marked states.
struct Condition {
  Node variable;
  std::vector<bool> states;
};

// Given the evidence, a row is a random walk down the diagram. This holds the chance of each step.
class Conditioned {
 public:
  // Writes the question's log weight; if that is -inf, nothing else may be asked. Later questions
  // must keep to the `wanted` variables. The diagram must outlive it.
  Conditioned(const DecisionDiagram& diagram, const exact::Question& question, NodeSpan wanted,
              Worker worker);

  // `cells` has an axis for each of the distinct targets, and starts as zeros.
  void joint(NodeSpan targets, double* cells, Worker worker) const;

  // The conditions are on distinct variables. Takes time and room for `least` numbers a node.
  double at_least(std::size_t least, std::span<const Condition> conditions, Worker worker) const;

  // Fills a column for each variable, all of which must be wanted. More rows extend fewer.
  void sample(std::span<void* const> columns, std::size_t count, std::uint64_t seed,
              std::atomic<std::size_t>& rows_done, Worker worker) const;

 private:
  template <class Number>
  bool condition(const exact::Question& question, std::size_t depth, Worker worker);

  const DecisionDiagram& diagram_;
  std::vector<std::vector<double>> chances_;  // by level, then as its children
};

}  // namespace pgmkit::inference::tractable
