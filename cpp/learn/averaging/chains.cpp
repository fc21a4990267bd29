#include "learn/averaging/chains.hpp"

#include "kernels/dispatch.hpp"
#include "learn/averaging/parallel_tempering.hpp"

namespace pgmkit::learn::averaging {
namespace {

// Rules of thumb. They change how soon chains mix, and not the distribution that is sampled.
constexpr std::size_t kWarmUpStages = 8;
constexpr double kWarmUpShareOfTime = 0.3;
constexpr double kMaxWorkOnHiddenSets = 1e9;

// A search may ignore an addition that changes nothing, but a posterior must weigh it.
class ThoroughScorer final : public score::LocalScorer {
 public:
  explicit ThoroughScorer(score::LocalScorer& scorer) : scorer_(scorer) {}

  std::size_t node_count() const override { return scorer_.node_count(); }
  score::Work work_per_family() const override { return scorer_.work_per_family(); }
  double score(Node child, NodeSpan parents, Worker worker) override {
    return scorer_.score(child, parents, worker);
  }
  Outcome score_neighbours(const score::NeighbourRequest& request, std::span<double> scores,
                           Worker worker) override {
    const Outcome outcome = scorer_.score_neighbours(request, scores, worker);
    for (Node node = 0; node < scores.size(); ++node) {
      if (request.may_add[node] && scores[node] == score::kNoScore)
        scores[node] = score(request.child, toggled(request.parents, node), worker);
    }
    return outcome;
  }

 private:
  score::LocalScorer& scorer_;
};

// Judged from a few families with one parent each.
double usual_work(const score::Objective& objective, Worker worker) {
  std::vector<double> gains(objective.node_count());
  const std::size_t probes = std::min<std::size_t>(gains.size(), 8);
  score::Work work = 1;
  for (Node child = 0; child < probes; ++child) {
    NodeSet parents = objective.constraints().required[child];
    objective.score_moves(child, parents, score::kNoScore, gains, worker);
    const auto best = std::ranges::max_element(gains);
    if (*best != score::kNoScore)
      parents = toggled(parents, static_cast<Node>(best - gains.begin()));
    work += objective.score_moves(child, parents, score::kNoScore, gains, worker).work;
  }
  return static_cast<double>(work) / static_cast<double>(probes);
}

// Pairs of parents that help together but not alone, as in an exclusive or.
std::vector<NodeSet> hidden_pairs(const score::Objective& objective, Node child, Worker worker) {
  const NodeSet& required = objective.constraints().required[child];
  std::vector<double> alone(objective.node_count()), together(alone.size());
  objective.score_moves(child, required, score::kNoScore, alone, worker);
  const auto is_idle = [&](Node node) { return alone[node] != score::kNoScore && alone[node] < 0; };
  std::vector<NodeSet> pairs;
  for (Node first = 0; first < alone.size(); ++first) {
    if (!is_idle(first)) continue;
    worker.checkpoint();
    const NodeSet parents = toggled(required, first);
    objective.score_moves(child, parents, -alone[first], together, worker);
    for (Node second = 0; second < first; ++second) {
      if (is_idle(second) && alone[first] + together[second] > 0)
        pairs.push_back(toggled(parents, second));
    }
  }
  return pairs;
}

ChainContext survey(const score::Objective& objective, score::FamilyCache& cache,
                    const ChainOptions& options, double max_bytes, Worker worker) {
  const std::size_t nodes = objective.node_count();
  ChainContext context{cache,
                       *kernels::kernels_named(options.kernels).sum_by_kind,
                       usual_work(objective, worker),
                       {},
                       {}};
  context.hidden_sets.resize(nodes);
  if (!options.is_collective) return context;
  context.independence_sampler =
      IndependenceSampler::make(objective, options.max_independence_work, max_bytes, worker);
  const double work = static_cast<double>(nodes * nodes) * context.work_per_family;
  if (context.independence_sampler || work > kMaxWorkOnHiddenSets) return context;
  worker.for_each(nodes, [&](std::size_t child, Worker member) {
    context.hidden_sets[child] = hidden_pairs(objective, static_cast<Node>(child), member);
  });
  return context;
}

}  // namespace

void run_chains(const score::Objective& objective, const std::vector<ChainStart>& starts,
                const ChainOptions& options, std::size_t cache_bytes, double max_bytes,
                const std::function<void(double)>& report, Run& run, std::vector<Draws>& draws) {
  const Worker worker = run.caller();
  const std::size_t nodes = objective.node_count();
  ThoroughScorer scorer(objective.scorer());
  const score::Objective thorough(scorer, objective.constraints(), objective.prior(), worker);
  score::FamilyCache cache(thorough, score::FamilyCache::Detail::everything, HUGE_VAL, cache_bytes,
                           worker);
  const ChainContext context = survey(objective, cache, options, max_bytes, worker);
  std::vector<ParallelTempering> samplers;
  for (const auto& [number, graph] : starts) {
    samplers.emplace_back(context, graph, options.is_collective, Random(options.seed, number));
  }

  // Chains advance in short rounds. So all get their turn, and the cache can be trimmed between.
  const auto for_each_chain = [&](const Worker::Task& task) {
    worker.for_each(samplers.size(), task);
    cache.trim({});
  };
  const std::uint64_t round = std::max<std::size_t>(1, 2048 / nodes);
  double done = 0;
  const auto advance = [&](std::uint64_t sweeps, std::optional<double> until, auto sweep) {
    for (std::uint64_t first = 0; first < sweeps && !(until && run.elapsed_seconds() > *until);) {
      const std::uint64_t count = std::min({round, sweeps - first, first + 2});
      for_each_chain([&](std::size_t chain, Worker member) {
        for (std::uint64_t step = 1; step <= count; ++step) sweep(chain, first + step, member);
      });
      first += count;
      done += static_cast<double>(count);
      report(done /
             (static_cast<double>(options.warm_up_sweeps) + static_cast<double>(options.sweeps)));
    }
  };
  const auto adapt = [&](std::size_t chain, Worker member) { samplers[chain].adapt(member); };

  for_each_chain(adapt);
  for (std::size_t stage = 1; stage <= kWarmUpStages; ++stage) {
    std::optional<double> until = run.time_limit();
    if (until) *until *= kWarmUpShareOfTime * static_cast<double>(stage) / kWarmUpStages;
    const double before = done;
    advance(options.warm_up_sweeps / kWarmUpStages, until,
            [&](std::size_t chain, std::uint64_t, Worker member) {
              samplers[chain].sweep(true, member);
            });
    if (done > before) for_each_chain(adapt);
  }

  std::vector<std::uint64_t> spacing(samplers.size(), 1);
  advance(options.sweeps, std::nullopt,
          [&](std::size_t chain, std::uint64_t number, Worker member) {
            samplers[chain].sweep(false, member);
            if (number % spacing[chain] != 0) return;
            if (draws[chain].size() == options.max_draws) {
              draws[chain].thin();
              spacing[chain] *= 2;
            } else {
              draws[chain].add(samplers[chain].graph());
            }
          });
}

}  // namespace pgmkit::learn::averaging
