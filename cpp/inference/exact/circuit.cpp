#include "inference/exact/circuit.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

namespace pgmkit::inference::exact {
namespace {

constexpr std::uint32_t kZero = UINT32_MAX;
constexpr std::size_t kTermsPerCheckpoint = 1 << 20;

// For each cell of a tensor, its index among the stored entries, or kZero.
using Entries = std::vector<std::uint32_t>;

// Lists the terms of each step whose two entries can both be above zero.
class TermEnumerator {
 public:
  TermEnumerator(const Plan& plan, const model::FactorGraph& graph, Worker worker)
      : plan_(plan),
        graph_(graph),
        worker_(worker),
        first_step_(graph.states.size() + graph.factors.size() + 1),
        results_(plan.steps.size()),
        strides_(graph.states.size()) {}

  void list(std::size_t index, Circuit::Step& step) {
    const Plan::Step& planned = plan_.steps[index];
    open(step.left, &kernels::Term::left, left_);
    open(step.right, &kernels::Term::right, right_);
    list_offsets(planned.eliminated, inner_);
    // In two halves, so that the lists are much shorter than the result.
    list_offsets(NodeSpan(planned.kept).first(planned.kept.size() / 2), outer_);
    list_offsets(NodeSpan(planned.kept).subspan(planned.kept.size() / 2), middle_);
    for (const Node variable : planned.kept) strides_[variable] = {};
    for (const Node variable : planned.eliminated) strides_[variable] = {};

    const std::size_t cells = outer_.size() * middle_.size();
    if (room_ < cells * inner_.size()) {
      terms_.reset();
      terms_.reset(new kernels::Term[room_ = cells * inner_.size()]);
    }
    results_[index].resize(cells);
    step.ends.resize(cells);
    std::uint32_t *cell = results_[index].data(), count = 0, entries = 0;
    for (const kernels::Term outer : outer_) {
      for (const kernels::Term middle : middle_) {
        const std::uint32_t *left = &left_[outer.left + middle.left],
                            *right = &right_[outer.right + middle.right];
        const std::uint32_t before = count;
        for (const kernels::Term inner : inner_) {
          const kernels::Term term = terms_[count] = {left[inner.left], right[inner.right]};
          count += (term.left != kZero) & (term.right != kZero);
        }
        step.ends[entries] = count;
        *cell++ = count > before ? entries : kZero;
        entries += count > before;
      }
      if ((unchecked_ += middle_.size() * inner_.size()) > kTermsPerCheckpoint) {
        worker_.checkpoint();
        unchecked_ = 0;
      }
    }
    step.ends.resize(entries);
    step.terms.assign(terms_.get(), terms_.get() + count);
  }

 private:
  // Takes a tensor's entries, and notes its variables' strides on one side.
  void open(Tensor tensor, std::uint32_t kernels::Term::* side, Entries& entries) {
    const std::size_t variables = graph_.states.size();
    NodeSpan scope;
    if (tensor >= first_step_) {
      scope = plan_.steps[tensor - first_step_].kept;
      entries = std::move(results_[tensor - first_step_]);
    } else if (tensor < variables) {
      scope = {&tensor, 1};
      entries.resize(graph_.states[tensor]);
      std::iota(entries.begin(), entries.end(), 0);
    } else if (tensor == first_step_ - 1) {
      entries.assign(1, 0);
    } else {
      const model::Factor& factor = graph_.factors[tensor - variables];
      scope = factor.scope;
      entries.resize(factor.values.size());
      for (std::uint32_t cell = 0; cell < entries.size(); ++cell) {
        entries[cell] = factor.values[cell] > 0 ? cell : kZero;
      }
    }
    std::uint32_t stride = 1;
    for (auto variable = scope.rbegin(); variable != scope.rend(); ++variable) {
      strides_[*variable].*side = stride;
      stride *= graph_.states[*variable];
    }
  }

  // For each configuration of `scope`, how far it moves in the two operands.
  void list_offsets(NodeSpan scope, std::vector<kernels::Term>& offsets) const {
    offsets.assign(1, {});
    for (auto variable = scope.rbegin(); variable != scope.rend(); ++variable) {
      const std::size_t period = offsets.size();
      const kernels::Term stride = strides_[*variable];
      offsets.resize(period * graph_.states[*variable]);
      for (std::size_t next = period; next < offsets.size(); ++next) {
        const kernels::Term earlier = offsets[next - period];
        offsets[next] = {earlier.left + stride.left, earlier.right + stride.right};
      }
    }
  }

  const Plan& plan_;
  const model::FactorGraph& graph_;
  const Worker worker_;
  const std::size_t first_step_;
  std::vector<Entries> results_;
  std::vector<kernels::Term> strides_, outer_, middle_, inner_;
  Entries left_, right_;
  std::unique_ptr<kernels::Term[]> terms_;
  std::size_t room_ = 0, unchecked_ = 0;
};

void keep_entries(Circuit::Step& step, const Entries& renumbered) {
  std::uint32_t first = 0, count = 0, entries = 0;
  for (std::size_t entry = 0; entry < renumbered.size(); ++entry) {
    const std::uint32_t end = step.ends[entry];
    if (renumbered[entry] != kZero) {
      for (; first < end; ++first) step.terms[count++] = step.terms[first];
      step.ends[entries++] = count;
    }
    first = end;
  }
  step.ends.resize(entries);
  step.terms.resize(count);
  step.ends.shrink_to_fit();
  step.terms.shrink_to_fit();
}

}  // namespace

Circuit::Circuit(const Plan& plan, const model::FactorGraph& graph, double max_bytes, Worker worker)
    : variables(static_cast<Tensor>(graph.states.size())),
      first_step(static_cast<Tensor>(variables + graph.factors.size() + 1)) {
  if (plan.bytes > max_bytes || std::isinf(plan.terms)) throw TooDense{plan.bytes};
  TermEnumerator enumerator(plan, graph, worker);
  steps.reserve(plan.steps.size());
  for (const Plan::Step& planned : plan.steps) {
    Step step{planned.left, planned.right, {}, {}, planned.always_sums, false};
    if (is_table(step.right)) std::swap(step.left, step.right);
    enumerator.list(steps.size(), step);
    steps.push_back(std::move(step));
  }
  drop_unused_entries(worker);

  slots.reserve(first_step + steps.size());
  for (const std::uint32_t states : graph.states) slots.push_back({states, 0, 0});
  for (const model::Factor& factor : graph.factors) slots.push_back({factor.values.size(), 0, 0});
  slots.push_back({1, 0, 0});
  for (const Step& step : steps) {
    slots.push_back({step.ends.size(), 0, 0});
    terms += step.terms.size();
  }
  lay_out();
}

// An entry is of no use if it only ever meets zeros further up.
void Circuit::drop_unused_entries(Worker worker) {
  Entries renumbered;
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    if (step->terms.size() > kTermsPerCheckpoint) worker.checkpoint();
    for (const auto& [tensor, side] : {std::pair(step->left, &kernels::Term::left),
                                       std::pair(step->right, &kernels::Term::right)}) {
      if (tensor < first_step) continue;
      Step& source = steps[tensor - first_step];
      renumbered.assign(source.ends.size(), kZero);
      for (const kernels::Term& term : step->terms) renumbered[term.*side] = 0;
      std::uint32_t used = 0;
      for (std::uint32_t& entry : renumbered) entry = entry == kZero ? kZero : used++;
      if (used == renumbered.size()) continue;
      for (kernels::Term& term : step->terms) term.*side = renumbered[term.*side];
      keep_entries(source, renumbered);
    }
  }
}

void Circuit::lay_out() {
  std::vector<std::uint32_t> leaves(slots.size(), 1);  // multiplied since the last rescaling
  for (Tensor tensor = 0; tensor < slots.size(); ++tensor) {
    if (is_table(tensor)) continue;
    Slot& slot = slots[tensor];
    slot.values = std::exchange(numbers, numbers + slot.size);
    if (tensor < variables) {
      slot.flows = std::exchange(numbers, numbers + slot.size);
      continue;
    }
    Step& step = steps[tensor - first_step];
    const std::uint32_t count = leaves[step.left] + leaves[step.right];
    step.rescales = count >= (slot.size <= 64 ? 32 : 96);
    leaves[tensor] = step.rescales ? 1 : count;
  }

  // A result's flows are needed only from its user's turn to its own. Two stacks take turns to
  // hold them, so the same memory serves again and stays in the cache.
  std::vector<bool> on_second(slots.size());
  std::size_t heights[2] = {1, 0}, highest[2] = {1, 0};
  for (std::size_t index = steps.size(); index-- > 0;) {
    const bool own = on_second[first_step + index], other = !own;
    const auto [earlier, later] = std::minmax(steps[index].left, steps[index].right);
    for (const Tensor tensor : {earlier, later}) {
      if (tensor < first_step) continue;
      on_second[tensor] = other;
      slots[tensor].flows = std::exchange(heights[other], heights[other] + slots[tensor].size);
    }
    highest[other] = std::max(highest[other], heights[other]);
    heights[own] = slots[first_step + index].flows;
  }
  for (Tensor tensor = first_step; tensor < slots.size(); ++tensor) {
    slots[tensor].flows += numbers + (on_second[tensor] ? highest[0] : 0);
  }
  numbers += highest[0] + highest[1];
}

}  // namespace pgmkit::inference::exact
