#include "learn/averaging/exact_posterior.hpp"

#include "base/too_large.hpp"
#include "learn/averaging/dag_sums.hpp"
#include "learn/score/enumeration.hpp"

namespace pgmkit::learn::averaging {
namespace {

MaskedSets list_sets(const score::Objective& objective, const score::EnumerationPlan& plan,
                     const Report& report, Worker worker) {
  MaskedSets sets(objective.node_count());
  const auto keep = [&](Node child, const score::ParentSetList& found) {
    for (std::size_t index = 0; index < found.size(); ++index) {
      sets[child].push_back({mask_of(found.parents(index)), found.score(index)});
    }
  };
  score::visit_parent_sets(objective, plan, report, keep, worker);
  worker.for_each(sets.size(), [&](std::size_t child, Worker) {
    std::ranges::sort(sets[child], {}, &MaskedSet::parents);
  });
  return sets;
}

ExactPosterior summarise(const MaskedSets& sets, std::span<const FamilyWeights> families,
                         math::Scaled total, double min_probability, Worker worker) {
  const std::size_t nodes = sets.size();
  ExactPosterior result{total.log(), std::vector<double>(nodes * nodes), MaskedSets(nodes)};
  for (Node child = 0; child < nodes; ++child) {
    worker.checkpoint();
    result.log_total += families[child].best_score();
    double sum = 0;
    for (std::size_t index = 0; index < sets[child].size(); ++index) {
      const double probability = families[child].probability(index);
      if (probability <= 0) continue;
      sum += probability;
      for_each_member(sets[child][index].parents,
                      [&](Node parent) { result.arcs[parent * nodes + child] += probability; });
      if (probability > min_probability) result.likely_sets[child].push_back(sets[child][index]);
    }
    // So that rounding leaves a certain arc at exactly 1.
    for (Node parent = 0; parent < nodes; ++parent) result.arcs[parent * nodes + child] /= sum;
  }
  return result;
}

}  // namespace

std::vector<FamilyWeights> weigh(const MaskedSets& sets, Worker worker) {
  std::vector<FamilyWeights> families;
  for (const auto& own : sets) {
    worker.checkpoint();
    families.emplace_back(own, SubsetBlocks(sets.size()));
  }
  return families;
}

ExactPosterior sum_exactly(const score::Objective& objective, bool order_modular,
                           double min_probability, double max_bytes, const Report& report,
                           Worker worker) {
  const score::EnumerationPlan plan = score::plan_enumeration(objective, false, max_bytes, worker);
  const auto nodes = static_cast<double>(objective.node_count());
  const double set_bytes = plan.families * FamilyWeights::kBytesPerSet;
  const double bytes =
      set_bytes + std::exp2(nodes) *
                      (OrderSums::kBytesPerSubset + (order_modular ? 0 : DagSums::kBytesPerSubset));
  if (bytes > max_bytes) throw TooLarge{TooLarge::Job::subsets, nodes, bytes};

  const MaskedSets sets = list_sets(objective, plan, part_of(report, 0, 0.4), worker);
  std::vector<FamilyWeights> families = weigh(sets, worker);
  OrderSums orders(families, part_of(report, 0.4, 0.55), worker);
  if (orders.total().is_zero()) return {score::kNoScore, {}, {}};
  if (order_modular) {
    orders.sum_tails(1e-14 / std::exp2(nodes), part_of(report, 0.55, 0.8), worker);
    orders.credit_families(part_of(report, 0.8, 1), worker);
    return summarise(sets, families, orders.total(), min_probability, worker);
  }
  DagSums dags(families, orders, set_bytes, max_bytes, part_of(report, 0.55, 0.6), worker);
  dags.sum_heads(part_of(report, 0.6, 0.8), worker);
  dags.sum_tails(part_of(report, 0.8, 1), worker);
  return summarise(sets, families, dags.total(), min_probability, worker);
}

Draws draw_exactly(const MaskedSets& sets, bool order_modular, std::size_t count,
                   std::uint64_t seed, Worker worker) {
  const Report quiet = [](double) {};
  std::vector<FamilyWeights> families = weigh(sets, worker);
  OrderSums orders(families, quiet, worker);
  std::optional<DagSums> dags;
  if (!order_modular) {
    dags.emplace(families, orders, 0, HUGE_VAL, quiet, worker);
    dags->sum_tails(quiet, worker);
  }
  std::vector<std::vector<Mask>> drawn(count);
  worker.for_each(count, [&](std::size_t index, Worker member) {
    Random random(seed, index);
    drawn[index] = dags ? dags->draw(random, member) : orders.draw(random).parents;
  });
  Draws draws(sets.size());
  for (const std::vector<Mask>& parents : drawn) draws.add(graph_of(parents));
  return draws;
}

double exact_work(const score::Objective& objective, bool order_modular, Worker worker) {
  const double families = score::plan_enumeration(objective, false, HUGE_VAL, worker).families;
  const auto nodes = static_cast<double>(objective.node_count());
  return families * static_cast<double>(objective.scorer().work_per_listed_family()) +
         (order_modular ? 15 * nodes * std::exp2(nodes) : 4 * std::pow(3, nodes));
}

}  // namespace pgmkit::learn::averaging
