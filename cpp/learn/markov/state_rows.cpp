#include "learn/markov/state_rows.hpp"

#include <algorithm>
#include <cmath>

#include "kernels/bit_kernels.hpp"

namespace pgmkit::learn::markov {
namespace {

// Beyond this, one visit to each row beats a vector pass for each state.
constexpr std::uint32_t kMaxStatesToPack = 8;

// `logits` points at the first of `states` entries, a block's length apart.
double log_softmax(const double* logits, std::size_t states, double observed) {
  if (std::isinf(observed)) return observed;
  std::size_t top = 0;
  for (std::size_t state = 1; state < states; ++state) {
    if (logits[state * kernels::kTileRows] > logits[top * kernels::kTileRows]) top = state;
  }
  const double largest = logits[top * kernels::kTileRows];
  double others = 0;
  for (std::size_t state = 0; state < states; ++state) {
    if (state != top) others += std::exp(logits[state * kernels::kTileRows] - largest);
  }
  return observed - largest - std::log1p(others);
}

}  // namespace

StateRows::StateRows(const std::vector<count::Column>& columns, std::size_t rows,
                     const kernels::Kernels& kernels, Worker worker)
    : rows_(rows), first_states_(1) {
  for (Node variable = 0; variable < columns.size(); ++variable) {
    variables_.insert(variables_.end(), columns[variable].states, variable);
    first_states_.push_back(static_cast<State>(variables_.size()));
  }
  sets_.resize(block_count() * state_count());
  const auto pack_state = kernels.bits->pack_state;
  worker.for_each(block_count(), [&](std::size_t block, Worker) {
    const std::size_t first = block * kernels::kTileRows,
                      count = std::min(kernels::kTileRows, rows - first);
    for (Node variable = 0; variable < columns.size(); ++variable) {
      const count::Column& column = columns[variable];
      RowSet* const sets = &sets_[block * state_count() + first_state(variable)];
      if (column.states <= kMaxStatesToPack) {
        const auto* codes = static_cast<const std::uint8_t*>(column.codes) + first;
        for (std::uint8_t state = 0; state < column.states; ++state) {
          pack_state(codes, count, state, sets[state].words.data());
        }
        continue;
      }
      column.visit([&](const auto* codes) {
        for (std::size_t row = 0; row < count; ++row) {
          const std::uint32_t code = codes[first + row];
          if (code < column.states) sets[code].words[row / 64] |= std::uint64_t{1} << row % 64;
        }
      });
    }
  });
}

std::vector<double> pseudo_log_likelihoods(const StateRows& rows, const Features& features,
                                           std::span<const double> weights, Worker worker) {
  std::vector<double> scores(rows.block_count() * kernels::kTileRows);
  std::vector<std::vector<double>> scratch(worker.thread_count());
  worker.for_each(rows.block_count(), [&](std::size_t block, Worker own) {
    std::vector<double>& logits = scratch[own.index()];  // by state, then row
    logits.assign(rows.state_count() * kernels::kTileRows, 0);
    for (std::size_t index = 0; index < features.size(); ++index) {
      const double weight = weights[index];
      rows.for_each_context(features[index], block, [&](Node, FeatureView some, RowSet context) {
        for (const State state : some) {
          context.for_each(
              [&](std::size_t row) { logits[state * kernels::kTileRows + row] += weight; });
        }
      });
    }
    for (State state = 0; state < rows.state_count(); ++state) {
      const Node variable = rows.variable_of(state);
      const double* const first = &logits[rows.first_state(variable) * kernels::kTileRows];
      rows.in_state(state, block).for_each([&](std::size_t row) {
        scores[block * kernels::kTileRows + row] += log_softmax(
            first + row, rows.states_of(variable), logits[state * kernels::kTileRows + row]);
      });
    }
  });
  scores.resize(rows.row_count());
  return scores;
}

}  // namespace pgmkit::learn::markov
