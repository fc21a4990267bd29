#include "learn/averaging/parallel_tempering.hpp"

#include <map>
#include <utility>

namespace pgmkit::learn::averaging {
namespace {

// Independence proposals cross between modes by themselves, so they need less help from tempering.
constexpr std::size_t kLevels = 6, kLevelsWithIndependenceSampler = 3;
// The share of swaps between neighbouring levels that should be rejected.
constexpr double kTargetRejectionRate = 0.6;
// The widest ratio between neighbouring temperatures.
constexpr double kMaxRatio = 4;
// Partition moves cost the most, so only some sweeps have them. So too single arcs in hot walks.
constexpr std::size_t kSweepsPerPartition = 16, kSweepsPerHotArcs = 16;
// What a node may spend on enumerating its candidates in a stage, and on other sets in a sweep.
constexpr double kEnumerationWork = 1e8, kExcursionWork = 2000;

double max_arc_proposals(std::size_t nodes) {
  return static_cast<double>(nodes * std::min<std::size_t>(nodes, 24));
}

// Without independence proposals, a mode is hard to reach unless its sets are listed. Few nodes can
// afford more.
Candidates::Effort enumeration_effort(std::size_t nodes, const ChainContext& context) {
  const std::size_t sets =
      context.independence_sampler ? 200 : std::clamp<std::size_t>(20'000 / nodes, 400, 800);
  const double affordable = std::max(8.0, kEnumerationWork / context.work_per_family);
  return {sets, std::min(sets / 4, static_cast<std::size_t>(affordable))};
}

}  // namespace

ParallelTempering::ParallelTempering(const ChainContext& context, const Graph& start,
                                     bool is_collective, Random random)
    : context_(context),
      is_collective_(is_collective),
      random_(random),
      walks_(!is_collective                 ? 1
             : context.independence_sampler ? kLevelsWithIndependenceSampler
                                            : kLevels,
             Walk(start, context.cache)),
      candidates_(start.size()),
      arc_proposals_(max_arc_proposals(start.size())),
      visits_(start.size()),
      refusals_(walks_.size() - 1) {
  const double spacing = 2 / std::sqrt(static_cast<double>(start.size()));
  for (std::size_t level = 0; level < walks_.size(); ++level) {
    schedule_.push_back(-std::expm1(-spacing * static_cast<double>(level)));
  }
  note_visits();
}

void ParallelTempering::sweep(bool is_warming_up, Worker worker) {
  const std::size_t nodes = candidates_.size();
  ++sweeps_;
  for (std::size_t level = 0; level < walks_.size(); ++level) {
    worker.checkpoint();
    const MoveContext move_context{candidates_,          level,   schedule_[level],
                                   context_.sum_by_kind, random_, worker};
    Walk& walk = walks_[level];
    if (level == 0 || sweeps_ % kSweepsPerHotArcs == 0) {
      walk.move_arcs(static_cast<std::size_t>(arc_proposals_ + random_.uniform()), move_context);
    }
    if (!is_collective_) return;
    redraw_blocks(walk, move_context);
    if (level == 0 && context_.independence_sampler) {
      if (const auto graph = context_.independence_sampler->propose(walk.graph(), random_))
        walk.move_to(*graph, move_context);
    }
    if (sweeps_ % kSweepsPerPartition == 0)
      walk.move_partition(std::min<std::size_t>(nodes, 16), move_context);
  }
  trade_places();
  noted_sweeps_ += is_warming_up;
  if (is_warming_up && sweeps_ % 2 == 0) note_visits();
}

// Blocks are chosen without looking at the graph, so their moves need no correction.
void ParallelTempering::redraw_blocks(Walk& walk, const MoveContext& move_context) {
  const std::size_t nodes = candidates_.size();
  const auto neighbour_of = [&](Node node) {
    const std::vector<Node>& near = neighbours_[node];
    const std::size_t choice = random_.below(near.size() + 1);
    return choice < near.size() ? near[choice] : static_cast<Node>(random_.below(nodes));
  };
  for (std::size_t moved = 0; moved < nodes; moved += Walk::kMaxBlock) {
    std::array<Node, Walk::kMaxBlock> block;
    block[0] = static_cast<Node>(random_.below(nodes));
    block[1] = neighbour_of(block[0]);
    block[2] = block[0];
    for (int tries = 0; tries < 4 && contains({block.data(), 2}, block[2]); ++tries) {
      block[2] = neighbour_of(block[random_.below(2)]);
    }
    walk.redraw_block(block, move_context);
  }
}

// Even and odd pairs take turns, so a walk tends to keep its direction (Syed et al. 2022).
void ParallelTempering::trade_places() {
  for (std::size_t level = sweeps_ % 2; level + 1 < walks_.size(); level += 2) {
    const double gain = (schedule_[level + 1] - schedule_[level]) *
                        (walks_[level + 1].merit() - walks_[level].merit());
    const double chance = std::exp(std::min(gain, 0.0));
    refusals_[level] += 1 - chance;
    if (random_.uniform() < chance) std::swap(walks_[level], walks_[level + 1]);
  }
}

void ParallelTempering::note_visits() {
  for (std::size_t level = 0; level < walks_.size(); ++level) {
    for (Node child = 0; child < visits_.size(); ++child) {
      visits_[child][walks_[level].graph()[child]] += 1 / static_cast<double>(level + 1);
    }
  }
}

void ParallelTempering::adapt(Worker worker) {
  if (!is_collective_) return walks_[0].locate(candidates_, worker);
  const std::size_t nodes = candidates_.size();
  const Candidates::Effort effort = enumeration_effort(nodes, context_);
  if (noted_sweeps_ > 1) {
    tune_schedule();
    ration_arc_moves();
  }
  noted_sweeps_ = 0;
  std::ranges::fill(refusals_, 0);

  std::vector<ByNodeSet<double>> shares(nodes);
  for (Node child = 0; child < nodes; ++child) {
    double total = 0;
    for (const auto& [set, count] : visits_[child]) total += count;
    for (auto& [set, count] : visits_[child]) {
      shares[child][set] = count / total;
      count /= 2;  // earlier stages were further from the posterior
    }
  }
  link_neighbours(shares);
  for (Node child = 0; child < nodes; ++child) {
    worker.checkpoint();
    for (const NodeSet& set : context_.hidden_sets[child]) shares[child][set] += 0.02;
    shares[child][context_.cache.objective().constraints().required[child]] = 1;
    candidates_[child] = Candidates(child, shares[child], effort, context_.cache, worker);
    candidates_[child].temper(schedule_);
  }
  for (Walk& walk : walks_) walk.locate(candidates_, worker);
}

// A move out of the lists may have to score a family and all its neighbours.
void ParallelTempering::ration_arc_moves() {
  std::size_t excursions = 0;
  for (const Walk& walk : walks_) excursions += walk.excursions();
  const std::size_t recent = excursions - std::exchange(noted_excursions_, excursions);
  const double spent = context_.work_per_family * static_cast<double>(recent + 1);
  const double allowed = kExcursionWork * static_cast<double>(candidates_.size() * noted_sweeps_);
  const double most = max_arc_proposals(candidates_.size());
  arc_proposals_ = std::clamp(arc_proposals_ * allowed / spent, most / 100, most);
}

// Rejections grow about in step with the spacing in log temperature.
void ParallelTempering::tune_schedule() {
  std::vector<double> spaced = {0};
  for (std::size_t level = 0; level + 1 < schedule_.size(); ++level) {
    const double refused = 2 * refusals_[level] / static_cast<double>(noted_sweeps_);
    const double spacing = std::log1p(-schedule_[level]) - std::log1p(-schedule_[level + 1]);
    const double change = std::clamp(kTargetRejectionRate / std::max(refused, 0.01), 0.6, 1.5);
    spaced.push_back(1 - (1 - spaced.back()) / std::min(std::exp(spacing * change), kMaxRatio));
  }
  schedule_ = spaced;
}

void ParallelTempering::link_neighbours(const std::vector<ByNodeSet<double>>& shares) {
  std::map<std::pair<Node, Node>, double> adjacency;
  for (Node child = 0; child < shares.size(); ++child) {
    for (const auto& [set, share] : shares[child]) {
      for (const Node parent : set) adjacency[std::minmax(parent, child)] += share;
    }
  }
  neighbours_.assign(shares.size(), {});
  for (const auto& [pair, share] : adjacency) {
    const auto copies = static_cast<std::size_t>(std::lround(16 * share));
    neighbours_[pair.first].insert(neighbours_[pair.first].end(), copies, pair.second);
    neighbours_[pair.second].insert(neighbours_[pair.second].end(), copies, pair.first);
  }
}

}  // namespace pgmkit::learn::averaging
