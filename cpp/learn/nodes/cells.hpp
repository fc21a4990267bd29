// Cuts the range of an ordered column into cells, over each of which its transformation is linear.
// A value that occurs far more often than its neighbours has a cell to itself.
#pragma once

#include "learn/nodes/sample.hpp"
#include "model/transformation.hpp"

namespace pgmkit::learn::nodes {

// What a row covers: from `start` to `start + width`, as shares of its cell.
struct Observation {
  std::uint32_t cell;
  double start, width;
};

// An outcome for a cumulative logit model. An end cell that is censored reaches to infinity.
struct Outcome {
  std::vector<Observation> rows;
  std::vector<double> cell_weights;
  bool is_censored_below = true, is_censored_above = true;
};

class Cells {
 public:
  explicit Cells(const Sample& sample);

  const Outcome& outcome() const { return outcome_; }
  // Turns the log-probability of what the rows cover into their log-likelihood, when added.
  double log_jacobian() const { return log_jacobian_; }

  // From the thresholds between the cells, and the rows' locations. It gives a little probability
  // to the ranges in which no row fell.
  model::Transformation transformation(std::vector<double> thresholds,
                                       std::span<const double> locations) const;

  // Thresholds of `h` that part the rows into at most `count` classes of about equal weight.
  std::vector<double> class_edges(const model::Transformation& h, std::size_t count) const;

 private:
  struct Cell {
    double low, high;  // positions; equal for a point mass of unrounded values
    bool is_single;
    bool follows_break = false;  // so that it must begin a class
  };

  void find_bounds(const Variable& column, const Distinct& distinct);
  std::vector<bool> find_point_masses(const Distinct& distinct, bool is_ordinal) const;
  // Returns each distinct value's cell.
  std::vector<std::uint32_t> cut(const Distinct& distinct, const std::vector<bool>& is_mass);

  model::Transformation shape_;  // only its step and bounds
  std::vector<Cell> cells_;
  Outcome outcome_;
  double log_jacobian_ = 0, row_weight_ = 1;
};

}  // namespace pgmkit::learn::nodes
