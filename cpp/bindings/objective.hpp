// What the bindings of enumerations and searches share.
#pragma once

#include <optional>

#include "bindings/arrays.hpp"
#include "bindings/context.hpp"
#include "bindings/scorer_source.hpp"
#include "learn/score/objective.hpp"
#include "learn/score/parent_sets.hpp"

namespace pgmkit::bindings {

struct Rules {
  OptionalArray<bool> allowed;
  std::vector<NodeSet> required;
  std::vector<std::uint32_t> max_parents;
  learn::score::StructurePrior prior;

  learn::score::Constraints constraints() const {
    learn::score::Constraints result{{}, required, max_parents};
    if (allowed) {
      result.allowed = {reinterpret_cast<const std::uint8_t*>(allowed->data()),
                        static_cast<std::size_t>(allowed->size())};
    }
    return result;
  }
};

// Builds the objective and calls job(objective, report_share, run) without the GIL.
template <class Job>
void run_on_objective(const ScorerSource& source, const Rules& rules, const Context& context,
                      Job job) {
  Progress progress;
  Run run = start_run(context, [&] { return progress; });
  const auto scorer = source.make(learn::score::Use::search, run.caller());
  const learn::score::Constraints constraints = rules.constraints();
  const py::gil_scoped_release no_gil;
  const learn::score::Objective objective(*scorer, constraints, rules.prior, run.caller());
  job(objective, [&](double done) { progress.share_done = done; }, run);
}

// Scores that were listed earlier.
class ListedSource final : public ScorerSource {
 public:
  learn::score::ParentSets sets;
  bool are_pruned;

  std::unique_ptr<learn::score::LocalScorer> make(learn::score::Use use,
                                                  Worker worker) const override;
  std::size_t search_bytes(std::size_t threads) const override;
};

}  // namespace pgmkit::bindings
