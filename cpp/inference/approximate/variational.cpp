#include "inference/approximate/variational.hpp"

#include <algorithm>
#include <numeric>

namespace pgmkit::inference::approximate {
namespace {

using Vectors = std::vector<std::vector<double>>;  // a number for each state of some variables

constexpr std::size_t kMaxSweeps = 1000;  // only there to end oscillation
constexpr double kTolerance = 1e-9;       // on a probability's change in a sweep
// Mean field can settle on one of several explanations, which belief propagation seldom does.
constexpr double kMaxDistance = 0.15;

Vectors zeros_for(NodeSpan scope, const States& states) {
  Vectors vectors;
  for (const Node variable : scope) vectors.emplace_back(states[variable]);
  return vectors;
}

Vectors uniform_beliefs(const States& states) {
  Vectors beliefs;
  for (const std::uint32_t count : states) beliefs.emplace_back(count, 1.0 / count);
  return beliefs;
}

// Calls use(log, axes, chance) for each cell that independent `beliefs` give a chance, leaving
// out the belief of the variable `skipped`.
template <class Use>
void for_each_chance(const LogTable& table, const States& states, const Vectors& beliefs,
                     Node skipped, Use use) {
  Assignment axes(table.scope.size());
  for (std::size_t cell = 0; cell < table.logs.size(); ++cell, advance(axes, table.scope, states)) {
    double chance = 1;
    bool is_possible = true;  // even if the chance underflows
    for (std::size_t axis = 0; axis < axes.size() && is_possible; ++axis) {
      if (table.scope[axis] == skipped) continue;
      const double belief = beliefs[table.scope[axis]][axes[axis]];
      chance *= belief;
      is_possible = belief > 0;
    }
    if (is_possible) use(table.logs[cell], axes, chance);
  }
}

// Extends the core's beliefs to the barren variables, as belief propagation would.
void write_beliefs(const Component& component, Vectors& beliefs, std::span<const Slot> slots) {
  for (const LogTable& table : component.barren) {
    std::vector<double>& own = beliefs[table.scope.back()];
    std::ranges::fill(own, 0.0);
    for_each_chance(table, component.states, beliefs, table.scope.back(),
                    [&](double log, const Assignment& axes, double chance) {
                      own[axes.back()] += chance * std::exp(log);
                    });
    // Otherwise each generation would multiply its parents' rounding errors.
    const double total = std::accumulate(own.begin(), own.end(), 0.0);
    for (double& belief : own) belief /= total;
  }
  for (const Slot& slot : slots) {
    const std::size_t variable = slot.members[0].position;
    for (std::size_t state = 0; state < beliefs[variable].size(); ++state) {
      slot.values[component.codes[variable][state]] = beliefs[variable][state];
    }
  }
}

// Replaces `belief` by the distribution with these logs, and returns the largest change.
double revise(std::vector<double>& belief, std::vector<double> logs) {
  math::softmax(logs);
  double change = 0;
  for (std::size_t state = 0; state < logs.size(); ++state) {
    change = std::max(change, std::abs(logs[state] - belief[state]));
  }
  belief = std::move(logs);
  return change;
}

// Calls use(state, log) for each cell of a table, with its state on one axis.
template <class Use>
void for_each_state(std::vector<double>& logs, std::size_t states, std::size_t stride, Use use) {
  for (std::size_t cell = 0; cell < logs.size();) {
    for (std::size_t state = 0; state < states; ++state) {
      for (const std::size_t end = cell + stride; cell < end; ++cell) use(state, logs[cell]);
    }
  }
}

// Sum-product messages from factors to variables, as logs whose largest is zero. Every state has
// support in every factor, so they are finite.
class Messages {
 public:
  explicit Messages(const Component& component) : component_(component) {
    for (const std::uint32_t count : component.states) totals_.emplace_back(count);
    for (const LogTable& factor : component.factors) {
      sent_.push_back(zeros_for(factor.scope, component.states));
    }
  }

  const std::vector<double>& total(std::size_t variable) const { return totals_[variable]; }

  const std::vector<double>& sent(std::size_t index, std::size_t axis) const {
    return sent_[index][axis];
  }

  // Sends all messages, forwards or backwards in turn, and returns the largest change.
  double sweep(std::size_t count, double damping) {
    double change = 0;
    for (std::size_t turn = 0; turn < sent_.size(); ++turn) {
      change = std::max(change, send(count % 2 == 0 ? turn : sent_.size() - 1 - turn, damping));
    }
    return change;
  }

  // Sends a factor's messages, keeping the share `damping` of the old. Returns the largest change.
  double send(std::size_t index, double damping) {
    constexpr double kFloor = -1e4;  // loops through zeros would drive a message down for ever
    const NodeSet& scope = component_.factors[index].scope;
    join(index);
    std::size_t stride = joint_.size();
    double change = 0;
    for (std::size_t axis = 0; axis < scope.size(); ++axis) {
      std::vector<double>& old = sent_[index][axis];
      std::vector<double>& total = totals_[scope[axis]];
      margin(old.size(), stride /= old.size());
      for (std::size_t state = 0; state < old.size(); ++state) {
        fresh_[state] -= total[state] - old[state];
      }
      const double largest = std::ranges::max(fresh_);
      for (std::size_t state = 0; state < old.size(); ++state) {
        const double message = std::max(fresh_[state] - largest, kFloor);
        change = std::max(change, std::abs(std::exp(message) - std::exp(old[state])));
        const double step = (1 - damping) * (message - old[state]);
        old[state] += step;
        total[state] += step;
      }
    }
    return change;
  }

  double bethe_log_total() {
    double log_total = 0;
    for (std::size_t variable = 0; variable < component_.core; ++variable) {
      log_total += math::log_sum_exp(totals_[variable]);
    }
    for (std::size_t index = 0; index < sent_.size(); ++index) {
      join(index);
      log_total += math::log_sum_exp(joint_);
      for (const Node variable : component_.factors[index].scope) {
        log_total -= math::log_sum_exp(totals_[variable]);
      }
    }
    return log_total;
  }

 private:
  // The factor, times what its variables hear from their other factors.
  void join(std::size_t index) {
    const LogTable& factor = component_.factors[index];
    joint_ = factor.logs;
    std::size_t stride = joint_.size();
    for (std::size_t axis = 0; axis < factor.scope.size(); ++axis) {
      const std::vector<double>&total = totals_[factor.scope[axis]], &own = sent_[index][axis];
      for_each_state(joint_, total.size(), stride /= total.size(),
                     [&](std::size_t state, double& log) { log += total[state] - own[state]; });
    }
  }

  // Sums the joint table onto one axis.
  void margin(std::size_t states, std::size_t stride) {
    fresh_.assign(states, kNever);
    sums_.assign(states, 0.0);
    for_each_state(joint_, states, stride, [&](std::size_t state, double log) {
      fresh_[state] = std::max(fresh_[state], log);
    });
    for_each_state(joint_, states, stride, [&](std::size_t state, double log) {
      if (log > fresh_[state] - 40) sums_[state] += std::exp(log - fresh_[state]);
    });
    for (std::size_t state = 0; state < states; ++state) fresh_[state] += std::log(sums_[state]);
  }

  const Component& component_;
  std::vector<Vectors> sent_;  // by factor and axis
  Vectors totals_;             // of the messages to each variable
  std::vector<double> joint_, fresh_, sums_;
};

// Repeats `sweep`, which returns its largest change, until that is negligible.
template <class Sweep>
Outcome iterate(Worker worker, Sweep sweep) {
  for (std::size_t count = 0; count < kMaxSweeps; ++count) {
    worker.checkpoint();
    if (sweep(count) < kTolerance) return Outcome::sound;
  }
  return Outcome::unconverged;
}

// The largest difference between the slots' beliefs and those of belief propagation.
double distance_to_loopy(const Component& component, std::span<const Slot> slots, Worker worker) {
  std::vector<Slot> others(slots.begin(), slots.end());
  Vectors storage(slots.size());
  for (std::size_t index = 0; index < slots.size(); ++index) {
    storage[index].resize(slots[index].values.size());
    others[index].values = storage[index];
  }
  propagate_beliefs(component, others, worker);
  double distance = 0;
  for (std::size_t index = 0; index < slots.size(); ++index) {
    for (std::size_t cell = 0; cell < storage[index].size(); ++cell) {
      distance = std::max(distance, std::abs(storage[index][cell] - slots[index].values[cell]));
    }
  }
  return distance;
}

}  // namespace

Finding propagate_beliefs(const Component& component, std::span<const Slot> slots, Worker worker) {
  // Damping slows the runs that converge, so it waits for those to end. A rule of thumb.
  constexpr std::size_t kUndampedSweeps = 30;
  Messages messages(component);
  Vectors beliefs = uniform_beliefs(component.states);
  const Outcome outcome = iterate(worker, [&](std::size_t count) {
    double change = messages.sweep(count, count < kUndampedSweeps ? 0 : 0.5);
    for (std::size_t variable = 0; variable < component.core; ++variable) {
      change = std::max(change, revise(beliefs[variable], messages.total(variable)));
    }
    return change;
  });
  write_beliefs(component, beliefs, slots);
  return {outcome, messages.bethe_log_total()};
}

Component recentre(const Component& component, Worker worker) {
  constexpr std::size_t kSweeps = 30;
  constexpr double kFloor = -7;  // beliefs are overconfident round loops
  Messages messages(component);
  for (std::size_t count = 0; count < kSweeps && messages.sweep(count, 0.2) > 1e-3; ++count) {
    worker.checkpoint();
  }
  Component result = component;
  const std::size_t factors = component.factors.size();
  for (Node variable = 0; variable < component.core; ++variable) {
    result.factors.push_back({{variable}, std::vector<double>(component.states[variable])});
  }
  for (std::size_t index = 0; index < factors; ++index) {
    LogTable& factor = result.factors[index];
    for (std::size_t axis = 0; axis < factor.scope.size(); ++axis) {
      std::vector<double> logs = messages.sent(index, axis);
      const Node variable = factor.scope[axis];
      for (std::size_t state = 0; state < logs.size(); ++state) {
        result.factors[factors + variable].logs[state] += logs[state] =
            std::max(logs[state], kFloor);
      }
      for_each_state(factor.logs, logs.size(), stride_of(variable, factor.scope, component.states),
                     [&](std::size_t state, double& log) { log -= logs[state]; });
    }
  }
  return result;
}

Finding fit_mean_field(const Component& component, const Assignment& start,
                       std::span<const Slot> slots, Worker worker) {
  const States& states = component.states;
  Vectors beliefs = uniform_beliefs(states);
  for (std::size_t variable = 0; !start.empty() && variable < component.core; ++variable) {
    std::ranges::fill(beliefs[variable], 0.0);
    beliefs[variable][start[variable]] = 1;
  }
  std::vector<std::vector<std::pair<const LogTable*, std::size_t>>> touching(component.core);
  for (const LogTable& factor : component.factors) {
    for (std::size_t axis = 0; axis < factor.scope.size(); ++axis) {
      touching[factor.scope[axis]].emplace_back(&factor, axis);
    }
  }
  const Outcome outcome = iterate(worker, [&](std::size_t) {
    double change = 0;
    for (Node variable = 0; variable < component.core; ++variable) {
      std::vector<double> expected(states[variable]);
      for (const auto& link : touching[variable]) {
        for_each_chance(*link.first, states, beliefs, variable,
                        [&](double log, const Assignment& axes, double chance) {
                          expected[axes[link.second]] += log > kNever ? chance * log : kNever;
                        });
      }
      change = std::max(change, revise(beliefs[variable], std::move(expected)));
    }
    return change;
  });
  double bound = 0;
  for (const LogTable& factor : component.factors) {
    for_each_chance(factor, states, beliefs, kNoNode,
                    [&](double log, const Assignment&, double chance) { bound += chance * log; });
  }
  for (std::size_t variable = 0; variable < component.core; ++variable) {
    for (const double belief : beliefs[variable])
      bound -= belief > 0 ? belief * std::log(belief) : 0;
  }
  write_beliefs(component, beliefs, slots);
  const bool is_stuck =
      !slots.empty() && distance_to_loopy(component, slots, worker) > kMaxDistance;
  return {is_stuck ? Outcome::unconverged : outcome, bound};
}

}  // namespace pgmkit::inference::approximate
