// The rows from which one node is fitted.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace pgmkit::learn::nodes {

enum class Scale { nominal, ordinal, numeric };

struct Variable {
  Scale scale;
  std::uint32_t states;            // zero for a number
  std::span<const double> values;  // numbers or codes, by row
};

struct Sample {
  Variable child;
  std::vector<Variable> parents;
  Variable groups;                  // without states if the rows are not grouped
  std::span<const double> weights;  // all positive

  std::size_t size() const { return weights.size(); }
};

// A column's distinct values in order.
struct Distinct {
  Distinct(std::span<const double> column, std::span<const double> row_weights);

  std::size_t size() const { return values.size(); }
  // The indices of about `count` values whose normal scores are evenly spaced, with both ends.
  std::vector<std::size_t> spread_out(std::size_t count) const;

  std::vector<double> values, weights;
  std::vector<double> rows;    // how many have each value
  std::vector<double> scores;  // about the normal quantile of each value's mid-rank
  std::vector<std::uint32_t> of_row;
  double total_weight = 0;
};

}  // namespace pgmkit::learn::nodes
