// The loops over one level of a diagram, for one row's numbers or for vectors of several rows'.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pgmkit::kernels {

// An untyped pointer is to numbers of the loop's own kind.
struct LevelStep {
  std::size_t nodes, states;
  const std::uint32_t *leaves, *children;
  const double* probabilities;
  const void* evidence;  // by state
  const void* below;     // the values of the next level's nodes
};

struct LevelLoops {
  // Write each node's value, and the largest of them.
  void (*sum)(const LevelStep&, void* values, void* largest);
  void (*maximise)(const LevelStep&, void* values, void* largest);
  // From the weight of the paths that arrive at each node, adds to that of the paths that arrive
  // at the next level's nodes, and to the weight of all whole paths through each state.
  void (*descend)(const LevelStep&, const void* arriving, void* leaving, void* by_state);
};

// Arithmetic is as for LoopsOver.
template <class Arithmetic>
class LevelLoopsOver {
  using Number = typename Arithmetic::Number;

  // Two states are the common case, and unrolled they keep everything in registers.
  template <bool Maximises, bool IsBinary>
  static void collect_from(const LevelStep step, Number* __restrict values, Number* largest) {
    const std::size_t states = IsBinary ? 2 : step.states;
    const Number* const __restrict evidence = static_cast<const Number*>(step.evidence);
    const Number* const below = static_cast<const Number*>(step.below);
    Number most = Arithmetic::from(0);
    for (std::size_t node = 0; node < step.nodes; ++node) {
      const double* const leaf = step.probabilities + step.leaves[node] * states;
      const std::uint32_t* const children = step.children + node * states;
      const auto term = [&](std::size_t state) {
        return Arithmetic::from(leaf[state]) * evidence[state] * below[children[state]];
      };
      Number total = term(0);
      for (std::size_t state = 1; state < states; ++state) {
        total = Maximises ? Arithmetic::larger(total, term(state)) : total + term(state);
      }
      values[node] = total;
      most = Arithmetic::larger(most, total);
    }
    *largest = most;
  }

  template <bool Maximises>
  static void collect(const LevelStep& step, void* values, void* largest) {
    (step.states == 2 ? collect_from<Maximises, true>
                      : collect_from<Maximises, false>)(step, static_cast<Number*>(values),
                                                        static_cast<Number*>(largest));
  }

  template <bool IsBinary>
  static void descend_from(const LevelStep step, const Number* arriving, Number* __restrict leaving,
                           Number* by_state) {
    const std::size_t states = IsBinary ? 2 : step.states;
    const Number* const __restrict evidence = static_cast<const Number*>(step.evidence);
    const Number* const below = static_cast<const Number*>(step.below);
    Number first = Arithmetic::from(0), second = first;
    for (std::size_t node = 0; node < step.nodes; ++node) {
      const double* const leaf = step.probabilities + step.leaves[node] * states;
      const std::uint32_t* const children = step.children + node * states;
      const Number weight = arriving[node];
      const auto follow = [&](std::size_t state, Number& total) {
        const Number share = Arithmetic::from(leaf[state]) * evidence[state] * weight;
        leaving[children[state]] = leaving[children[state]] + share;
        total = total + share * below[children[state]];
      };
      if constexpr (IsBinary) {
        follow(0, first);
        follow(1, second);
      } else {
        for (std::size_t state = 0; state < states; ++state) follow(state, by_state[state]);
      }
    }
    if constexpr (IsBinary) {
      by_state[0] = by_state[0] + first;
      by_state[1] = by_state[1] + second;
    }
  }

  static void descend(const LevelStep& step, const void* arriving, void* leaving, void* by_state) {
    (step.states == 2 ? descend_from<true>
                      : descend_from<false>)(step, static_cast<const Number*>(arriving),
                                             static_cast<Number*>(leaving),
                                             static_cast<Number*>(by_state));
  }

 public:
  static constexpr LevelLoops kLoops = {collect<false>, collect<true>, descend};
};

}  // namespace pgmkit::kernels
