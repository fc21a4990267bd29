// What the bindings of enumerations and searches share.
#pragma once

#include <optional>

#include "bindings/arrays.hpp"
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

struct Resources {
  std::size_t threads;
  std::optional<double> time_limit;
  std::size_t cache_bytes;
  double max_bytes;
  py::function report;  // takes the best score, if there is one, and the share done, if known

  // For Run's poll.
  void poll(std::optional<double> score, std::optional<double> share) const {
    raise_pending_signal();
    const py::gil_scoped_acquire gil;
    report(score, share);
  }
};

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
