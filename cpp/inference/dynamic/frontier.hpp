// Exact inference on the unobserved states of a sequence, by the frontier algorithm (Murphy 2002).
//
// Factors are multiplied in, earliest first, and a cell is summed out after its last factor. Parts
// of the frontier that no factor has joined are kept apart, so scattered missing values cost
// little.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/random.hpp"
#include "base/run.hpp"

namespace pgmkit::inference::dynamic {

// Cell c is variable c % variables in row c / variables.
using Cell = std::int64_t;

// The factors that one node gives in many rows.
struct Factors {
  std::span<const Cell> cells;  // `arity` for each factor; the last changes fastest in `values`
  std::size_t arity;
  std::span<const double> values;
  std::size_t stride;            // between the factors' tables; zero if they share one
  std::span<double> posteriors;  // shaped like `values`, and added to; or empty
};

struct Turn {
  Cell group, factor;  // its place among the Factors
  Cell child;          // the cell whose distribution it is
};

class Frontier {
 public:
  // `codes` has NaN for each unobserved cell, and `turns` rise by child. Throws std::length_error,
  // before it allocates, if the messages need more than `max_bytes`.
  Frontier(std::span<const std::uint32_t> states, std::span<const double> codes,
           std::vector<Factors> groups, std::span<const Turn> turns, double max_bytes,
           Worker worker);

  // Adds each row's log-probability given the earlier ones to `logs`. Unless `filtered` is empty,
  // it gets the unobserved cells' distributions given the rows so far: for each row, the states of
  // one variable after another.
  void forward(std::span<double> logs, std::span<double> filtered, Worker worker);

  // These two follow `forward`. The first gives the distributions given all rows, and the factors'
  // posteriors. The second replaces each NaN that a factor covers by a draw.
  void smooth(std::span<double> marginals, Worker worker);
  void draw(std::span<double> codes, Random random, Worker worker);

 private:
  // Where a turn's items start in the pools. They end where those of the next turn start.
  struct Extent {
    std::size_t scope, inputs, message;
    std::size_t summed;  // how many cells, the first of the scope, it sums out
  };

  std::uint32_t states_of(Cell cell) const;
  std::span<const Cell> scope(std::size_t turn) const;
  std::span<const Cell> kept(std::size_t turn) const;
  std::span<double> message(std::vector<double>& pool, std::size_t turn) const;
  std::size_t locate(std::size_t turn, std::span<const Cell> cells,
                     std::vector<std::uint32_t>& places);
  void multiply(std::size_t turn, Worker worker);
  void backward(std::size_t turn, std::span<double> marginals, Worker worker);

  std::span<const std::uint32_t> states_;
  std::span<const double> codes_;
  std::vector<Factors> groups_;
  std::span<const Turn> turns_;
  std::vector<std::size_t> offsets_;  // of each variable's states in a row of marginals

  std::vector<Extent> extents_;
  std::vector<Cell> scopes_;
  std::vector<std::size_t> inputs_;  // the earlier turns whose messages a turn takes
  std::vector<double> messages_, posteriors_, totals_;

  // Of the current turn: its product, and each entry's place in the factor and in each input.
  std::vector<double> product_;
  std::vector<std::vector<std::uint32_t>> places_;
  std::vector<std::uint32_t> strides_;
  std::size_t factor_start_ = 0, work_ = 0;
};

}  // namespace pgmkit::inference::dynamic
