// One thread's working memory for a diagram, and its passes up and down for a few rows at once.
#pragma once

#include "inference/exact/pass.hpp"
#include "inference/tractable/decision_diagram.hpp"
#include "kernels/level_loops.hpp"

namespace pgmkit::inference::tractable {

// What a sweep computes.
struct SweepPlan {
  // Levels from here on are left out: with no evidence on them, each of their nodes sums to one.
  std::size_t depth;
  // Empty, or by variable whether its states are compared rather than summed.
  std::vector<bool> maximised;
  // Whether every node's value is kept, or only two levels'.
  bool keeps_values;
};

// Down to the last level that has evidence, a wanted answer or one of the `others`.
std::size_t needed_depth(const DecisionDiagram& diagram, const exact::Question& question,
                         NodeSpan others = {});

// Number is double or Wide. A node's value is `Lanes` of them, one for each row. Doubles are scaled
// level by level, by powers of two that ride on the next level's evidence, so they round as Wide
// does.
template <class Number, std::size_t Lanes>
class Sweep {
 public:
  Sweep(const DecisionDiagram& diagram, const exact::Question& question, const SweepPlan& plan,
        const kernels::LevelLoops& loops =
            kernels::LevelLoopsOver<exact::ScalarArithmetic<Number>>::kLoops)
      : diagram_(diagram), question_(question), plan_(plan), loops_(loops) {
    std::size_t entries = entries_for_values(diagram, plan), max_states = 0;
    for (const Level& level : std::span(diagram.levels).first(plan.depth)) {
      evidence_at_.push_back(std::exchange(entries, entries + level.states));
      max_states = std::max<std::size_t>(max_states, level.states);
    }
    scratch_at_ = entries;
    if (!question.posteriors.empty()) entries += 2 * diagram.widest + max_states;
    memory_.reset(new Entry[entries]);
  }

  static std::size_t entries_for_values(const DecisionDiagram& diagram, const SweepPlan& plan) {
    return plan.keeps_values ? diagram.nodes_above(plan.depth + 1) + 1 : 2 * diagram.widest;
  }

  // Writes the answers for `count` rows, at most Lanes. Returns false, with them unfinished, if a
  // double left its range: the processor's own flags tell, so no loss goes unnoticed.
  bool answer(std::size_t first, std::size_t count, Worker worker) {
    if (!kIsBounded) worker.checkpoint();  // not during a pass, as the caller's code may set flags
    if (std::fetestexcept(kRangeFlags)) std::feclearexcept(kRangeFlags);
    ascend(first, count);
    if (!question_.posteriors.empty()) descend(first, count);
    if (kIsBounded && std::fetestexcept(kRangeFlags)) return false;
    for (std::size_t lane = 0; lane < count; ++lane) {
      const math::Wide weight(values(0)->lanes[lane]);
      question_.log_weights[first + lane] =
          (weight * math::Wide::power_of_two(exponents_[lane])).log();
    }
    if (!question_.best.empty()) write_best(first, count);
    return true;
  }

  // These need the values to be kept. A node's value is the sum, or the largest, of its terms.
  Number value(std::size_t level, std::size_t node) const { return values(level)[node].lanes[0]; }
  Number weight(std::size_t level, std::size_t node, std::uint32_t state,
                std::size_t lane = 0) const {
    return Number(diagram_.levels[level].probability(node, state)) *
           evidence(level)[state].lanes[lane];
  }
  Number term(std::size_t level, std::size_t node, std::uint32_t state,
              std::size_t lane = 0) const {
    return weight(level, node, state, lane) *
           values(level + 1)[diagram_.levels[level].child(node, state)].lanes[lane];
  }

 private:
  struct alignas(Lanes * sizeof(Number)) Entry {
    Number lanes[Lanes];
  };
  static constexpr bool kIsBounded = std::is_same_v<Number, double>;
  static constexpr int kRangeFlags = FE_UNDERFLOW | FE_OVERFLOW;

  static Entry all(double value) {
    Entry entry;
    std::ranges::fill(entry.lanes, Number(value));
    return entry;
  }

  Entry* values(std::size_t level) const {
    return &memory_[plan_.keeps_values ? diagram_.nodes_above(level) : level % 2 * diagram_.widest];
  }
  Entry* evidence(std::size_t level) const { return &memory_[evidence_at_[level]]; }

  kernels::LevelStep step(std::size_t index) const {
    const Level& level = diagram_.levels[index];
    return {level.width(),
            level.states,
            level.leaves.data(),
            level.children.data(),
            level.probabilities.data(),
            evidence(index),
            values(index + 1)};
  }

  void enter_evidence(std::size_t index, std::size_t first, std::size_t count, const Entry& scale) {
    const Level& level = diagram_.levels[index];
    Entry* const entries = evidence(index);
    if (const count::Column& column = question_.columns[level.variable]; column.codes) {
      std::array<std::uint32_t, Lanes> seen;
      column.visit([&](const auto* codes) {
        for (std::size_t lane = 0; lane < Lanes; ++lane) {
          seen[lane] = codes[first + std::min(lane, count - 1)];
        }
      });
      for (std::uint32_t state = 0; state < level.states; ++state) {
        for (std::size_t lane = 0; lane < Lanes; ++lane) {
          const int is_allowed = int{seen[lane] == state} | int{seen[lane] >= level.states};
          entries[state].lanes[lane] = scale.lanes[lane] * Number(is_allowed);
        }
      }
    } else {
      std::fill_n(entries, level.states, scale);
    }
    if (const double* const likelihood = question_.likelihood(level.variable)) {
      for (std::uint32_t state = 0; state < level.states; ++state) {
        for (Number& lane : entries[state].lanes) lane = lane * Number(likelihood[state]);
      }
    }
  }

  void ascend(std::size_t first, std::size_t count) {
    exponents_.fill(0);
    Entry largest = all(1), scale = largest;
    std::fill_n(values(plan_.depth), diagram_.width(plan_.depth), largest);
    for (std::size_t index = plan_.depth; index-- > 0;) {
      if constexpr (kIsBounded) {
        for (std::size_t lane = 0; lane < Lanes; ++lane) {
          const auto bits = std::bit_cast<std::int64_t>(largest.lanes[lane]);
          const std::int64_t biased =
              bits == 0 ? 1023 : std::clamp<std::int64_t>(bits >> 52, 1, 2045);
          exponents_[lane] += biased - 1023;
          scale.lanes[lane] = std::bit_cast<double>((2046 - biased) << 52);
        }
      }
      enter_evidence(index, first, count, scale);
      const bool maximises =
          !plan_.maximised.empty() && plan_.maximised[diagram_.levels[index].variable];
      (maximises ? loops_.maximise : loops_.sum)(step(index), values(index), &largest);
    }
  }

  void descend(std::size_t first, std::size_t count) {
    Entry *arriving = &memory_[scratch_at_], *leaving = arriving + diagram_.widest;
    Entry* const by_state = leaving + diagram_.widest;
    std::size_t end = plan_.depth;
    while (!question_.posteriors[diagram_.levels[end - 1].variable]) --end;
    for (std::size_t lane = 0; lane < Lanes; ++lane) {
      arriving->lanes[lane] =
          exact::ScalarArithmetic<Number>::ratio(Number(1.0), values(0)->lanes[lane]);
    }
    for (std::size_t index = 0; index < end; ++index, std::swap(arriving, leaving)) {
      const Level& level = diagram_.levels[index];
      std::fill_n(leaving, diagram_.width(index + 1), all(0));
      std::fill_n(by_state, level.states, all(0));
      loops_.descend(step(index), arriving, leaving, by_state);
      if (double* const posteriors = question_.posteriors[level.variable]) {
        exact::write_shares(std::span<const Entry>(by_state, level.states), count,
                            posteriors + first * level.states);
      }
    }
  }

  void write_best(std::size_t first, std::size_t count) const {
    std::array<std::uint32_t, Lanes> nodes{};
    for (std::size_t index = 0; index < plan_.depth; ++index) {
      const Level& level = diagram_.levels[index];
      for (std::size_t lane = 0; lane < count; ++lane) {
        std::uint32_t best = 0;
        Number largest(0.0);
        for (std::uint32_t state = 0; state < level.states; ++state) {
          const Number found = term(index, nodes[lane], state, lane);
          best = largest < found ? state : best;
          largest = std::max(largest, found);
        }
        if (void* const column = question_.best[level.variable]) {
          exact::write_code(column, level.states, first + lane, best);
        }
        nodes[lane] = level.child(nodes[lane], best);
      }
    }
  }

  const DecisionDiagram& diagram_;
  const exact::Question& question_;
  const SweepPlan& plan_;
  const kernels::LevelLoops& loops_;
  std::unique_ptr<Entry[]> memory_;  // the values, the evidence, then scratch for the way down
  std::vector<std::size_t> evidence_at_;
  std::size_t scratch_at_;
  std::array<std::int64_t, Lanes> exponents_;  // of the powers of two that were divided out
};

}  // namespace pgmkit::inference::tractable
