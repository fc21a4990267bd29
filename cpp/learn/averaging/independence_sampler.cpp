// Let each DAG carry an order, drawn by placing one ready node at a time. Pairs of a DAG and an
// order then have their order-modular weight times the chance of that draw. So a proposal is
// accepted by the ratio of two such chances, and no DAG's orders need be counted.
#include "learn/averaging/independence_sampler.hpp"

#include "base/too_large.hpp"

namespace pgmkit::learn::averaging {
namespace {

constexpr std::size_t kMaxNodes = 24;  // sums over all subsets then take half a gigabyte
// Tables of sums make steps so much quicker that one call can take several.
constexpr double kMaxTableBytes = 8e7;
// Rarer parent sets are left to the other moves, which keeps proposals quick.
constexpr double kMinProbability = 1e-7;

// Each step scans them. A posterior with more is so diffuse that the other moves do well.
constexpr std::size_t kMaxSetsInProposals = 40'000;

std::size_t count_sets(const MaskedSets& sets) {
  std::size_t count = 0;
  for (const auto& own : sets) count += own.size();
  return count;
}

// The number of equally likely ways to place the nodes as `choose(position, ready)` does.
template <class Choose>
double count_ways(const std::vector<Mask>& parents, Choose choose) {
  double ways = 1;
  Mask placed = 0;
  for (std::size_t position = 0; position < parents.size(); ++position) {
    Mask ready = 0;
    for (Node node = 0; node < parents.size(); ++node)
      ready |= parents[node] & ~placed ? 0 : only(node);
    ready &= ~placed;
    ways *= std::popcount(ready);
    placed |= only(choose(position, ready));
  }
  return ways;
}

}  // namespace

std::unique_ptr<IndependenceSampler> IndependenceSampler::make(const score::Objective& objective,
                                                               double max_work, double max_bytes,
                                                               Worker worker) try {
  if (objective.node_count() > kMaxNodes || exact_work(objective, true, worker) > max_work)
    return nullptr;
  ExactPosterior sums =
      sum_exactly(objective, true, kMinProbability, max_bytes, [](double) {}, worker);
  if (count_sets(sums.likely_sets) > kMaxSetsInProposals) return nullptr;
  return std::make_unique<IndependenceSampler>(std::move(sums.likely_sets), max_bytes, worker);
} catch (const TooLarge&) {
  return nullptr;
}

IndependenceSampler::IndependenceSampler(MaskedSets sets, double max_bytes, Worker worker)
    : sets_(std::move(sets)),
      families_(weigh(sets_, worker)),
      orders_(families_, [](double) {}, worker) {
  const auto nodes = static_cast<double>(sets_.size());
  if (nodes * std::exp2(nodes) * sizeof(math::Scaled) > std::min(kMaxTableBytes, max_bytes / 2))
    return;
  worker.for_each(families_.size(),
                  [&](std::size_t child, Worker) { families_[child].tabulate(); });
  steps_ = std::min((sets_.size() + 1) / 2, kMaxSetsInProposals / count_sets(sets_));
}

std::optional<Graph> IndependenceSampler::propose(const Graph& from, Random& random) const {
  std::vector<Mask> parents;
  for (Node child = 0; child < from.size(); ++child) {
    parents.push_back(mask_of(from[child]));
    // No independence proposal could lead back.
    if (!std::ranges::binary_search(sets_[child], parents[child], {}, &MaskedSet::parents))
      return std::nullopt;
  }
  const auto any_ready = [&](std::size_t, Mask ready) {
    std::size_t skips = random.below(static_cast<std::size_t>(std::popcount(ready)));
    for (; skips > 0; --skips) ready &= ready - 1;
    return static_cast<Node>(std::countr_zero(ready));
  };
  bool has_moved = false;
  for (std::size_t step = 0; step < steps_; ++step) {
    OrderSums::Draw drawn = orders_.draw(random);
    const double ways =
        count_ways(drawn.parents, [&](std::size_t at, Mask) { return drawn.order[at]; });
    const double ways_before = count_ways(parents, any_ready);
    if (random.uniform() * ways >= ways_before) continue;
    parents = std::move(drawn.parents);
    has_moved = true;
  }
  return has_moved ? std::optional(graph_of(parents)) : std::nullopt;
}

}  // namespace pgmkit::learn::averaging
