// A row's likelihood in a mixed network, or a categorical node's distribution, with missing values
// summed out.
//
// Given the target, the missing values fall into independent components. In each, the states of
// categorical missing values are listed, and for each assignment the numbers are a Gaussian
// integral.
#pragma once

#include <span>
#include <vector>

#include "base/run.hpp"
#include "base/union_find.hpp"
#include "model/network.hpp"

namespace pgmkit::inference::blanket {

// Scratch space for one thread.
class Marginaliser {
 public:
  // With `network.size()` for a target, the one weight is the row's whole likelihood.
  Marginaliser(const model::Network& network, const model::Rows& rows, std::size_t target,
               std::size_t max_assignments);

  // Writes each state's log weight. Returns false if a component is too large, or if a missing
  // number is in the family of a node that is not normal.
  bool weigh(std::size_t row, std::span<double> logs, Worker worker);

 private:
  struct Cell {
    double number;
    std::uint16_t wide_code;
    std::uint8_t code;
  };
  struct Component {
    count::Axes nodes, labels, numbers;  // the families in order, and what is missing, by kind
    bool has_target = false;
  };

  void load(std::size_t row);
  void set_code(std::size_t node, std::size_t code);
  void find_components();
  bool add(const Component& component, std::span<double> logs, Worker worker);
  double log_integral(const Component& component);
  bool has_missing_number(std::size_t node) const;

  const model::Network& network_;
  const model::Rows& rows_;
  const std::size_t target_, max_assignments_;
  std::vector<Cell> cells_;
  model::Rows one_;  // a view of `cells_`
  std::vector<std::uint8_t> is_missing_, is_needed_;
  UnionFind linked_;
  std::vector<std::size_t> place_;     // of a number in its component
  std::vector<Component> components_;  // by root; the target's has the complete families
  std::vector<double> steps_, triangle_, equation_, terms_;
};

// Writes each row's log-likelihood, or NaN where `Marginaliser` has no answer.
void sum_out_missing(const model::Network& network, const model::Rows& rows,
                     std::size_t max_assignments, std::span<double> totals, Worker worker);

}  // namespace pgmkit::inference::blanket
