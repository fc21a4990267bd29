// The rows of each state as bits, and from them the rows that meet a feature's conditions.
#pragma once

#include <array>
#include <bit>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/node.hpp"
#include "base/run.hpp"
#include "count/column.hpp"
#include "kernels/kernels.hpp"
#include "kernels/markov_kernels.hpp"

namespace pgmkit::learn::markov {

// The states of all variables are numbered in one run, and a feature is a rising string of them.
// Those of one variable are alternatives, and together make a condition.
using State = char32_t;
using Feature = std::u32string;
using FeatureView = std::u32string_view;
using Features = std::vector<Feature>;

// Some of the rows of one block.
struct RowSet {
  std::array<std::uint64_t, kernels::kTileRows / 64> words = {};

  template <class Combine>
  RowSet combined(RowSet other, Combine combine) const {
    for (std::size_t word = 0; word < words.size(); ++word) {
      other.words[word] = combine(words[word], other.words[word]);
    }
    return other;
  }
  RowSet operator&(const RowSet& other) const { return combined(other, std::bit_and()); }
  RowSet operator|(const RowSet& other) const { return combined(other, std::bit_or()); }
  RowSet operator~() const {
    return combined({}, [](std::uint64_t word, std::uint64_t) { return ~word; });
  }
  bool is_empty() const { return (words[0] | words[1] | words[2] | words[3]) == 0; }
  bool has(std::size_t row) const { return (words[row / 64] >> row % 64 & 1) != 0; }

  template <class Visit>
  void for_each(Visit&& visit) const {
    for (std::size_t word = 0; word < words.size(); ++word) {
      for (std::uint64_t bits = words[word]; bits != 0; bits &= bits - 1) {
        visit(word * 64 + static_cast<std::size_t>(std::countr_zero(bits)));
      }
    }
  }
};

// The last block is padded with rows that are in no state.
class StateRows {
 public:
  StateRows(const std::vector<count::Column>& columns, std::size_t rows,
            const kernels::Kernels& kernels, Worker worker);

  std::size_t row_count() const { return rows_; }
  std::size_t block_count() const { return (rows_ + kernels::kTileRows - 1) / kernels::kTileRows; }
  Node variable_count() const { return static_cast<Node>(first_states_.size() - 1); }
  std::size_t state_count() const { return variables_.size(); }
  State first_state(Node variable) const { return first_states_[variable]; }
  State end_state(Node variable) const { return first_states_[variable + 1]; }
  std::size_t states_of(Node variable) const { return end_state(variable) - first_state(variable); }
  Node variable_of(State state) const { return variables_[state]; }

  template <class Visit>
  void for_each_condition(FeatureView feature, Visit&& visit) const {
    for (std::size_t first = 0, end = 0; first < feature.size(); first = end) {
      const Node variable = variable_of(feature[first]);
      while (++end < feature.size() && feature[end] < end_state(variable)) continue;
      visit(variable, FeatureView(feature.data() + first, end - first));
    }
  }

  const RowSet& in_state(State state, std::size_t block) const {
    return sets_[block * state_count() + state];
  }

  RowSet in_any(FeatureView states, std::size_t block) const {
    RowSet rows;
    for (const State state : states) rows = rows | in_state(state, block);
    return rows;
  }

  RowSet meeting(FeatureView feature, std::size_t block) const {
    RowSet rows = ~RowSet();
    for_each_condition(feature, [&](Node, FeatureView some) { rows = rows & in_any(some, block); });
    return rows;
  }

  // Calls visit(variable, its states, the rows that meet all other conditions) for each condition.
  // Those are the rows where the feature bears on the variable's distribution given the rest.
  template <class Visit>
  void for_each_context(FeatureView feature, std::size_t block, Visit&& visit) const {
    RowSet miss_none = ~RowSet(), miss_one;
    for_each_condition(feature, [&](Node, FeatureView some) {
      const RowSet met = in_any(some, block);
      miss_one = (miss_one & met) | (miss_none & ~met);
      miss_none = miss_none & met;
    });
    for_each_condition(feature, [&](Node variable, FeatureView some) {
      visit(variable, some, miss_none | (miss_one & ~in_any(some, block)));
    });
  }

 private:
  std::size_t rows_;
  std::vector<State> first_states_;
  std::vector<Node> variables_;
  std::vector<RowSet> sets_;  // by block, then state
};

// Each row's sum over the variables of ln P(variable | the rest), in double precision. A weight may
// be -inf, which makes that the result for the rows that meet its feature.
std::vector<double> pseudo_log_likelihoods(const StateRows& rows, const Features& features,
                                           std::span<const double> weights, Worker worker);

}  // namespace pgmkit::learn::markov
