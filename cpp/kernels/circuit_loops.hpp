// The loops of exact inference, for any kind of number: one row's, or a vector of several rows'.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pgmkit::kernels {

// The rows that the vector loops take at once. Their numbers fill a cache line.
inline constexpr std::size_t kCircuitLanes = 8;

// The product of one entry of each operand.
struct Term {
  std::uint32_t left, right;
};

// An operand is a table that all rows share, or else has numbers of the loop's own kind.
struct Operand {
  const void* values;
  void* flows;  // null if they are not wanted
  bool is_table;
};

// Entry k of the result combines the terms from ends[k - 1] to ends[k].
struct Contraction {
  Operand left, right;  // the right is a table only if the left is
  const Term* terms;
  const std::uint32_t* ends;
  std::size_t size;
  void* values;
  const void* flows;
};

struct CircuitLoops {
  void (*sum)(const Contraction&);
  void (*maximise)(const Contraction&);
  // Shares each entry's flow, its posterior probability, among its terms, and adds each term's
  // share to the flows of its two entries.
  void (*distribute)(const Contraction&);
};

// Arithmetic has a type Number with + and *, and the functions from(double), larger(a, b) and
// ratio(a, b), which is zero if b is.
template <class Arithmetic>
class LoopsOver {
  using Number = typename Arithmetic::Number;

  template <bool IsTable>
  static Number at(const void* values, std::uint32_t entry) {
    if constexpr (IsTable) {
      return Arithmetic::from(static_cast<const double*>(values)[entry]);
    } else {
      return static_cast<const Number*>(values)[entry];
    }
  }

  template <bool Maximises, bool LeftIsTable, bool RightIsTable>
  static void collect_from(const Contraction step) {
    const auto product = [&](Term term) {
      return at<LeftIsTable>(step.left.values, term.left) *
             at<RightIsTable>(step.right.values, term.right);
    };
    const Term* term = step.terms;
    for (std::size_t entry = 0; entry < step.size; ++entry) {
      Number total = product(*term++);
      for (const Term* const end = step.terms + step.ends[entry]; term != end; ++term) {
        total = Maximises ? Arithmetic::larger(total, product(*term)) : total + product(*term);
      }
      static_cast<Number*>(step.values)[entry] = total;
    }
  }

  template <bool Maximises>
  static void collect(const Contraction& step) {
    if (step.right.is_table) return collect_from<Maximises, true, true>(step);
    if (step.left.is_table) return collect_from<Maximises, true, false>(step);
    collect_from<Maximises, false, false>(step);
  }

  template <bool LeftIsTable, bool RightIsTable>
  static void distribute_to(const Contraction step) {
    Number* const left = static_cast<Number*>(step.left.flows);
    Number* const right = static_cast<Number*>(step.right.flows);
    const auto pass_on = [&](Term term, const Number& share) {
      if (left) left[term.left] = left[term.left] + share;
      if (right) right[term.right] = right[term.right] + share;
    };
    const Term* term = step.terms;
    for (std::size_t entry = 0; entry < step.size; ++entry) {
      const Number flow = static_cast<const Number*>(step.flows)[entry];
      const Term* const end = step.terms + step.ends[entry];
      if (term + 1 == end) {
        pass_on(*term++, flow);
        continue;
      }
      const Number rate = Arithmetic::ratio(flow, static_cast<const Number*>(step.values)[entry]);
      for (; term != end; ++term) {
        pass_on(*term, at<LeftIsTable>(step.left.values, term->left) *
                           at<RightIsTable>(step.right.values, term->right) * rate);
      }
    }
  }

  static void distribute(const Contraction& step) {
    if (step.right.is_table) return distribute_to<true, true>(step);
    if (step.left.is_table) return distribute_to<true, false>(step);
    distribute_to<false, false>(step);
  }

 public:
  static constexpr CircuitLoops kLoops = {collect<false>, collect<true>, distribute};
};

}  // namespace pgmkit::kernels
