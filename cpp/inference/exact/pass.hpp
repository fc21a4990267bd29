// One thread's working memory for a circuit, and its passes up and down for a few rows at once.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cfenv>
#include <cmath>
#include <limits>
#include <memory>
#include <type_traits>
#include <utility>

#include "inference/exact/circuit.hpp"
#include "inference/exact/question.hpp"
#include "math/wide.hpp"

namespace pgmkit::inference::exact {

template <class Scalar>
struct ScalarArithmetic {
  using Number = Scalar;
  static Scalar from(double value) { return Scalar(value); }
  static Scalar larger(Scalar a, Scalar b) { return a < b ? b : a; }
  static Scalar ratio(Scalar a, Scalar b) { return Scalar(0.0) < b ? a / b : Scalar(0.0); }
};

// Writes the first `count` lanes one after another. Dividing each by its total makes what is
// certain exactly one.
template <class Entry>
void write_shares(std::span<const Entry> entries, std::size_t count, double* target) {
  std::array<double, std::extent_v<decltype(Entry::lanes)>> totals{};
  for (const Entry& entry : entries) {
    for (std::size_t lane = 0; lane < totals.size(); ++lane)
      totals[lane] += double(entry.lanes[lane]);
  }
  for (std::size_t lane = 0; lane < count; ++lane) {
    for (const Entry& entry : entries) *target++ = double(entry.lanes[lane]) / totals[lane];
  }
}

// Number is double or Wide. Each entry of a tensor is `Lanes` of them, one for each row.
template <class Number, std::size_t Lanes>
class Pass {
 public:
  Pass(const Circuit& circuit, const model::FactorGraph& graph, const Question& question,
       const kernels::CircuitLoops& loops = kernels::LoopsOver<ScalarArithmetic<Number>>::kLoops)
      : circuit_(circuit), graph_(graph), question_(question), loops_(loops) {
    std::size_t numbers = circuit.numbers;
    if (!question.posteriors.empty()) flows_at_.assign(circuit.slots.size(), kUnwanted);
    for (Tensor leaf = 0; leaf < question.posteriors.size(); ++leaf) {
      if (!question.posteriors[leaf]) continue;
      const Circuit::Slot& slot = circuit.slots[leaf];
      flows_at_[leaf] =
          circuit.is_table(leaf) ? std::exchange(numbers, numbers + slot.size) : slot.flows;
    }
    for (Tensor tensor = circuit.first_step; tensor < flows_at_.size(); ++tensor) {
      const Circuit::Step& step = circuit.steps[tensor - circuit.first_step];
      if (is_wanted(step.left) || is_wanted(step.right))
        flows_at_[tensor] = circuit.slots[tensor].flows;
    }
    memory_.reset(new Entry[numbers]);
  }

  // Answers for `count` rows, at most Lanes. Returns false, with the answers unfinished, if a
  // double left its range: the processor's own flags tell, so no loss goes unnoticed.
  bool answer(std::size_t first, std::size_t count, Worker worker) {
    if (!collect(first, count, worker)) return false;
    for (std::size_t lane = 0; lane < count; ++lane) {
      const math::Wide weight(values(static_cast<Tensor>(circuit_.slots.size() - 1))->lanes[lane]);
      question_.log_weights[first + lane] =
          (weight * math::Wide::power_of_two(exponents_[lane])).log();
      if (!question_.best.empty()) write_best(first + lane, lane);
    }
    if (flows_at_.empty()) return true;
    if (!distribute(worker)) return false;
    for (Tensor leaf = 0; leaf < question_.posteriors.size(); ++leaf) {
      if (is_wanted(leaf)) write_posteriors(leaf, first, count);
    }
    return true;
  }

  // A term's value in the last pass up.
  Number product(const Circuit::Step& step, std::uint32_t term, std::size_t lane) const {
    const auto at = [&](Tensor tensor, std::uint32_t entry) {
      return circuit_.is_table(tensor) ? Number(table(tensor)[entry])
                                       : values(tensor)[entry].lanes[lane];
    };
    return at(step.left, step.terms[term].left) * at(step.right, step.terms[term].right);
  }

 private:
  struct alignas(Lanes * sizeof(Number)) Entry {
    Number lanes[Lanes];
  };
  static constexpr bool kIsBounded = std::is_same_v<Number, double>;
  static constexpr std::size_t kUnwanted = SIZE_MAX, kTermsPerCheckpoint = 1 << 20;

  bool is_wanted(Tensor tensor) const {
    return !flows_at_.empty() && flows_at_[tensor] != kUnwanted;
  }
  Entry* values(Tensor tensor) const { return memory_.get() + circuit_.slots[tensor].values; }
  Entry* flows(Tensor tensor) const {
    return is_wanted(tensor) ? memory_.get() + flows_at_[tensor] : nullptr;
  }

  const double* table(Tensor tensor) const {
    static constexpr double kOne = 1;
    const std::size_t factor = tensor - circuit_.variables;
    return factor < graph_.factors.size() ? graph_.factors[factor].values.data() : &kOne;
  }

  kernels::Contraction contraction(std::size_t index) const {
    const auto operand = [&](Tensor tensor) -> kernels::Operand {
      if (circuit_.is_table(tensor)) return {table(tensor), flows(tensor), true};
      return {values(tensor), flows(tensor), false};
    };
    const Circuit::Step& step = circuit_.steps[index];
    const auto result = static_cast<Tensor>(circuit_.first_step + index);
    return {operand(step.left), operand(step.right), step.terms.data(), step.ends.data(),
            step.ends.size(),   values(result),      flows(result)};
  }

  static void clear_flags() {
    if (std::fetestexcept(FE_UNDERFLOW | FE_OVERFLOW))
      std::feclearexcept(FE_UNDERFLOW | FE_OVERFLOW);
  }
  static bool is_raised(int flags) { return kIsBounded && std::fetestexcept(flags) != 0; }

  // A checkpoint may run the caller's code, which may change the flags.
  bool survives_checkpoint(const Circuit::Step& step, int flags, Worker worker) {
    if ((unchecked_ += step.terms.size()) < kTermsPerCheckpoint) return true;
    unchecked_ = 0;
    if (is_raised(flags)) return false;
    worker.checkpoint();
    clear_flags();
    return true;
  }

  void enter_evidence(Node variable, std::size_t first, std::size_t count) {
    std::array<std::uint32_t, Lanes> seen;
    for (std::size_t lane = 0; lane < Lanes; ++lane) {
      seen[lane] = question_.state(variable, first + std::min(lane, count - 1));
    }
    const double* const likelihood = question_.likelihood(variable);
    Entry* const entries = values(variable);
    for (std::uint32_t state = 0; state < graph_.states[variable]; ++state) {
      const double weight = likelihood ? likelihood[state] : 1;
      for (std::size_t lane = 0; lane < Lanes; ++lane) {
        entries[state].lanes[lane] =
            Number(weight * (int{seen[lane] == state} | int{seen[lane] == kUnobserved}));
      }
    }
  }

  bool collect(std::size_t first, std::size_t count, Worker worker) {
    clear_flags();
    exponents_.fill(0);
    scales_.clear();
    for (Node variable = 0; variable < circuit_.variables; ++variable) {
      enter_evidence(variable, first, count);
    }
    for (std::size_t index = 0; index < circuit_.steps.size(); ++index) {
      const Circuit::Step& step = circuit_.steps[index];
      (question_.best.empty() || step.always_sums ? loops_.sum
                                                  : loops_.maximise)(contraction(index));
      if constexpr (kIsBounded) {
        if (step.rescales) rescale(static_cast<Tensor>(circuit_.first_step + index));
      }
      if (!survives_checkpoint(step, FE_UNDERFLOW | FE_OVERFLOW, worker)) return false;
    }
    return !is_raised(FE_UNDERFLOW | FE_OVERFLOW);
  }

  void rescale(Tensor tensor) {
    Entry largest{}, inverse;
    for (const Entry& entry : std::span(values(tensor), circuit_.slots[tensor].size)) {
      for (std::size_t lane = 0; lane < Lanes; ++lane) {
        largest.lanes[lane] = std::max(largest.lanes[lane], entry.lanes[lane]);
      }
    }
    for (std::size_t lane = 0; lane < Lanes; ++lane) {
      const auto biased =
          std::clamp<std::int64_t>(std::bit_cast<std::int64_t>(largest.lanes[lane]) >> 52, 1, 2045);
      exponents_[lane] += biased - 1023;
      largest.lanes[lane] = std::bit_cast<double>(biased << 52);
      inverse.lanes[lane] = std::bit_cast<double>((2046 - biased) << 52);
    }
    multiply(tensor, inverse);
    if (is_wanted(tensor)) scales_.push_back(largest);
  }

  void multiply(Tensor tensor, const Entry& by) {
    const Entry factor = by;  // a copy, which no store below can change
    for (Entry& entry : std::span(values(tensor), circuit_.slots[tensor].size)) {
      for (std::size_t lane = 0; lane < Lanes; ++lane) entry.lanes[lane] *= factor.lanes[lane];
    }
  }

  // Flows are probabilities, so their underflow is harmless.
  bool distribute(Worker worker) {
    const auto fill = [&](Tensor tensor, double flow) {
      if (!is_wanted(tensor)) return;
      Entry entry;
      std::ranges::fill(entry.lanes, Number(flow));
      std::fill_n(flows(tensor), circuit_.slots[tensor].size, entry);
    };
    fill(static_cast<Tensor>(circuit_.slots.size() - 1), 1);
    for (std::size_t index = circuit_.steps.size(); index-- > 0;) {
      const Circuit::Step& step = circuit_.steps[index];
      const auto result = static_cast<Tensor>(circuit_.first_step + index);
      if (!is_wanted(result)) continue;
      if constexpr (kIsBounded) {
        if (step.rescales) {
          multiply(result, scales_.back());
          scales_.pop_back();
        }
      }
      fill(step.left, 0);
      fill(step.right, 0);
      loops_.distribute(contraction(index));
      if (!survives_checkpoint(step, FE_OVERFLOW, worker)) return false;
    }
    return !is_raised(FE_OVERFLOW);
  }

  void write_posteriors(Tensor leaf, std::size_t first, std::size_t count) const {
    const std::span<const Entry> found(flows(leaf), circuit_.slots[leaf].size);
    write_shares(found, count, question_.posteriors[leaf] + first * found.size());
  }

  void write_best(std::size_t row, std::size_t lane) {
    circuit_.trace(entries_, [&](std::size_t index, std::uint32_t first, std::uint32_t end) {
      std::uint32_t best = first;
      Number largest(0.0);
      for (std::uint32_t term = first; term < end; ++term) {
        const Number value = product(circuit_.steps[index], term, lane);
        best = largest < value ? term : best;
        largest = std::max(largest, value);
      }
      return best;
    });
    for (Node variable = 0; variable < circuit_.variables; ++variable) {
      if (void* const column = question_.best[variable]) {
        write_code(column, graph_.states[variable], row, entries_[variable]);
      }
    }
  }

  const Circuit& circuit_;
  const model::FactorGraph& graph_;
  const Question& question_;
  const kernels::CircuitLoops& loops_;
  std::vector<std::size_t> flows_at_;  // by tensor; empty if no posterior is wanted
  std::unique_ptr<Entry[]> memory_;
  std::array<std::int64_t, Lanes> exponents_;  // of the powers of two that were divided out
  std::vector<Entry> scales_;                  // those powers, to be put back on the way down
  std::vector<std::uint32_t> entries_;
  std::size_t unchecked_ = 0;
};

}  // namespace pgmkit::inference::exact
