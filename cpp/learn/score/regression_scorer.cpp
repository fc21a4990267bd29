#include "learn/score/regression_scorer.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "local/regression/fitter.hpp"
#include "local/regression/memo.hpp"

namespace pgmkit::learn::score {
namespace {

using local::regression::Effort, math::Vector;

// Less work than this is not worth waking other threads for.
constexpr double kMinParallelWork = 50'000;

struct Scored {
  double score = kNoScore;
  double work = 0;                     // of fitting it, whether or not that had been done before
  local::regression::GroupedMode fit;  // without its Hessian

  std::size_t bytes() const {
    return sizeof(Scored) + (fit.mode.point.size() + fit.offsets.size()) * sizeof(double);
  }
};

class RegressionScorer final : public LocalScorer {
 public:
  RegressionScorer(const local::regression::Observations& observations, RegressionScore score,
                   const kernels::RegressionKernels& kernels, FailureListener on_failure,
                   Worker worker)
      : fitter_(observations, score.criterion, kernels, worker),
        score_(std::move(score)),
        on_failure_(std::move(on_failure)),
        has_failed_(node_count()) {}

  std::size_t node_count() const override { return fitter_.design().node_count(); }

  Work work_per_family() const override { return 2000 + 4 * fitter_.design().rows(); }

  double score(Node child, NodeSpan parents, Worker worker) override {
    return scored(child, parents, worker)->score;
  }

  Outcome score_neighbours(const NeighbourRequest& request, std::span<double> scores,
                           Worker worker) override {
    const auto present = scored(request.child, request.parents, worker);
    Effort effort(worker);
    NodeSet changes = promising_additions(request, *present, effort, worker);
    if (request.with_removals) {
      changes.insert(changes.end(), request.parents.begin(), request.parents.end());
    }
    Vector works(changes.size());
    const bool is_worth_sharing =
        present->work * static_cast<double>(changes.size()) > kMinParallelWork;
    worker.forking_if(is_worth_sharing)
        .for_each(changes.size(), [&](std::size_t index, Worker own) {
          const auto changed = scored(request.child, toggled(request.parents, changes[index]), own);
          scores[changes[index]] = changed->score;
          works[index] = changed->work;
        });
    // Work must not depend on what happens to be remembered, which in a search is about half.
    for (const double work : works) effort.add(300 + work / 2);
    return {present->score, static_cast<Work>(effort.nanoseconds())};
  }

 private:
  double penalty(Node child, NodeSpan parents) const {
    return score_.penalty_per_parameter[child] *
           static_cast<double>(fitter_.parameter_count(child, parents));
  }

  bool is_too_large(Node child, NodeSpan parents) const {
    return fitter_.coefficient_count(child, parents) > local::regression::kMaxCoefficients;
  }

  std::shared_ptr<const Scored> scored(Node child, NodeSpan parents, Worker worker) {
    local::regression::Memo<Scored>::Key key(parents.begin(), parents.end());
    key.push_back(child);
    return memo_.get(key, [&]() -> Scored {
      if (is_too_large(child, parents)) return fail(child, parents, FitFailure::too_large);
      Effort effort(worker);
      local::regression::GroupedMode fit = fitter_.fit(child, parents, effort);
      if (!fit.mode.converged) return fail(child, parents, FitFailure::not_converged);
      fit.mode.hessian = {};
      return {fit.mode.score - penalty(child, parents), effort.nanoseconds(), std::move(fit)};
    });
  }

  Scored fail(Node child, NodeSpan parents, FitFailure failure) {
    if (!has_failed_[child].exchange(true)) on_failure_(child, parents, failure);
    return {};
  }

  // Those that may be added, less those that gain too little.
  NodeSet promising_additions(const NeighbourRequest& request, const Scored& present,
                              Effort& effort, Worker worker) {
    const Node child = request.child;
    const double needed = present.score + request.min_gain - 1e-9 * (1 + std::abs(present.score));
    const bool is_discrete = fitter_.design()[child].link != kernels::Link::identity;
    NodeSet candidates;
    Vector needed_fits;
    for (Node node = 0; node < node_count(); ++node) {
      if (!request.may_add[node]) continue;
      const NodeSet parents = toggled(request.parents, node);
      const double needed_fit = needed + penalty(child, parents);
      if (is_discrete && needed_fit > 0) continue;  // no probability passes one
      if (is_too_large(child, parents)) {
        scored(child, parents, worker);  // reports it
        continue;
      }
      candidates.push_back(node);
      needed_fits.push_back(needed_fit);
    }
    // Bounds cost a pass over the rows. They cannot help if any addition would do.
    const bool is_likelihood = score_.criterion == local::regression::Criterion::likelihood;
    const double present_fit = present.score + penalty(child, request.parents);
    const auto can_fall_short = [&](double fit) { return !is_likelihood || fit > present_fit; };
    if (needed == kNoScore || std::ranges::none_of(needed_fits, can_fall_short)) return candidates;

    // An enumeration, on which a proof of optimality may rest, never asks for removals. A climb
    // does.
    const bool may_estimate = request.with_removals;
    const Vector bounds = fitter_.bound_additions(child, request.parents, present.fit, candidates,
                                                  may_estimate, effort);
    NodeSet promising;
    for (std::size_t index = 0; index < candidates.size(); ++index) {
      if (!(bounds[index] < needed_fits[index])) promising.push_back(candidates[index]);
    }
    return promising;
  }

  local::regression::Fitter fitter_;
  const RegressionScore score_;
  const FailureListener on_failure_;
  std::vector<std::atomic<bool>> has_failed_;
  local::regression::Memo<Scored> memo_;
};

}  // namespace

std::unique_ptr<LocalScorer> make_regression_scorer(
    const local::regression::Observations& observations, RegressionScore score,
    const kernels::RegressionKernels& kernels, FailureListener on_failure, Worker worker) {
  return std::make_unique<RegressionScorer>(observations, std::move(score), kernels,
                                            std::move(on_failure), worker);
}

std::size_t regression_scorer_bytes(const local::regression::Observations& observations) {
  std::size_t row_bytes = 3 * sizeof(double);
  for (const auto& variable : observations.variables) {
    const std::size_t reals = (variable.link != kernels::Link::logit) +
                              (variable.link == kernels::Link::log) + !variable.was_set.empty();
    row_bytes += reals * sizeof(double) + sizeof(std::uint16_t);
  }
  // The memos are left out: they are bounded, and a search small enough to mind never fills them.
  return (observations.rows + observations.group_count * kernels::kRealLanes) * row_bytes;
}

}  // namespace pgmkit::learn::score
