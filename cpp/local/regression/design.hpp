// A table laid out for regressions: standardised, sorted by group and padded to whole vectors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/node.hpp"
#include "base/run.hpp"
#include "count/column.hpp"
#include "kernels/regression_kernels.hpp"
#include "math/matrix.hpp"

namespace pgmkit::local::regression {

enum class Criterion { likelihood, laplace };

// Borrowed columns. Weights, groups and each `was_set` are empty or have one entry a row.
struct Observations {
  struct Variable {
    kernels::Link link;
    count::Column categories;        // for a logit link
    std::span<const double> values;  // otherwise
    std::span<const bool> was_set;
  };

  std::vector<Variable> variables;
  std::size_t rows;
  std::span<const double> weights;
  std::span<const std::uint32_t> groups;
  std::size_t group_count = 0;
};

// A column of a design matrix: values, or else the indicator of one state.
struct Term {
  const double* values = nullptr;
  const std::uint16_t* codes = nullptr;
  std::uint16_t state = 0;
  double low = 0, high = 1;

  double at(std::size_t row) const { return values != nullptr ? values[row] : codes[row] == state; }

  // In a block of rows. Indicators are written to the buffer.
  const double* block(std::size_t first, std::size_t rows,
                      const kernels::RegressionKernels& kernels, double* buffer) const {
    if (values != nullptr) return values + first;
    kernels.indicate(codes + first, state, rows, buffer);
    return buffer;
  }
};

inline std::size_t padded(std::size_t rows) {
  return (rows + kernels::kRealLanes - 1) / kernels::kRealLanes * kernels::kRealLanes;
}

// What one regression sees. The first term is the intercept.
struct Sample {
  kernels::Link link;
  std::vector<Term> terms, responses;
  const double* weights;
  std::size_t rows;
  const kernels::RegressionKernels* kernels;

  std::size_t coefficient_count() const { return terms.size() * responses.size(); }
};

class Design {
 public:
  struct Variable {
    kernels::Link link = kernels::Link::identity;
    math::Vector values;  // of a number as a parent: less the centre, over the scale
    double centre = 0, scale = 1;
    math::Vector counts;
    std::vector<std::uint16_t> codes;  // of categories and of small counts
    std::size_t levels = 0;            // of the codes; zero if there are none
    std::vector<Term> terms, responses;

    // The rest describes the variable as a child, on the rows where it was not set.
    math::Vector own_weights;  // empty if it was never set
    double total_weight = 0, log_factorials = 0;
    math::Vector response_totals;
  };

  Design(const Observations& observations, Criterion criterion,
         const kernels::RegressionKernels& kernels, Worker worker);

  std::size_t node_count() const { return variables_.size() - 1; }
  std::size_t rows() const { return weights_.size(); }
  const kernels::RegressionKernels& kernels() const { return kernels_; }

  // A column of ones follows the nodes.
  Node intercept() const { return static_cast<Node>(node_count()); }
  const Variable& operator[](Node node) const { return variables_[node]; }
  const double* weights(Node child) const;

  // Group g has the rows from entry g up to entry g + 1. Empty without groups.
  std::span<const std::size_t> group_starts() const { return group_starts_; }

  Sample sample(Node child, NodeSpan parents) const;
  std::size_t term_count(NodeSpan parents) const;

 private:
  std::size_t place_rows(const Observations& observations);
  template <class Item, class ValueOfRow>
  std::vector<Item> placed(ValueOfRow value_of_row) const;
  void add_numbers(Variable& variable, std::span<const double> values, Criterion criterion) const;
  void summarise_child(Node child);

  const kernels::RegressionKernels& kernels_;
  std::vector<std::size_t> place_of_row_, group_starts_;
  math::Vector weights_;  // zero for padding
  std::vector<Variable> variables_;
};

}  // namespace pgmkit::local::regression
