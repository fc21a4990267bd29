// A plan spelt out as an arithmetic circuit (Darwiche 2003), less the products that are always
// zero.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "inference/exact/plan.hpp"
#include "kernels/circuit_loops.hpp"

namespace pgmkit::inference::exact {

// It holds no values and never changes, so threads may share it. It serves any graph with the same
// scopes that is zero wherever the graph that it was compiled from is.
class Circuit {
 public:
  struct Step {
    Tensor left, right;               // the right is a table only if the left is
    std::vector<std::uint32_t> ends;  // of each entry's terms, of which it has at least one
    std::vector<kernels::Term> terms;
    bool always_sums;
    bool rescales;  // whether its result is brought back to about one
  };

  // Where a tensor lies in a row's working memory. Tables are read from the graph instead.
  struct Slot {
    std::size_t size, values, flows;
  };

  // Throws TooDense if the plan needs more than `max_bytes`.
  Circuit(const Plan& plan, const model::FactorGraph& graph, double max_bytes, Worker worker);

  std::vector<Step> steps;
  std::vector<Slot> slots;  // by tensor
  Tensor variables, first_step;
  std::size_t numbers = 0;  // in a row's working memory
  std::size_t terms = 0;

  bool is_table(Tensor tensor) const { return tensor >= variables && tensor < first_step; }
  bool is_always_zero() const { return steps.back().ends.empty(); }

  // Follows one term of each step down from the root, and leaves in entries[v] the state of each
  // variable v. choose(step's index, first term, end) picks among several.
  template <class Choose>
  void trace(std::vector<std::uint32_t>& entries, Choose choose) const {
    entries.resize(slots.size());
    entries.back() = 0;
    for (std::size_t index = steps.size(); index-- > 0;) {
      const Step& step = steps[index];
      const std::uint32_t entry = entries[first_step + index];
      const std::uint32_t first = entry == 0 ? 0 : step.ends[entry - 1], end = step.ends[entry];
      const kernels::Term term = step.terms[first + 1 == end ? first : choose(index, first, end)];
      entries[step.left] = term.left;
      entries[step.right] = term.right;
    }
  }

 private:
  void drop_unused_entries(Worker worker);
  void lay_out();
};

}  // namespace pgmkit::inference::exact
