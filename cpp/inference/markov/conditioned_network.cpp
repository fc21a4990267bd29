#include "inference/markov/conditioned_network.hpp"

#include <algorithm>

#include "inference/exact/elimination_order.hpp"
#include "inference/markov/parts.hpp"

namespace pgmkit::inference::markov {

approximate::Split ConditionedNetwork::split(const approximate::Question& question,
                                             const approximate::Interest& interest,
                                             Worker worker) const {
  Regions regions = given(wiring_.network, question, interest.joined);
  approximate::Split result{question.values, regions.log_constant, {}};
  if (regions.log_constant == kNever) return result;
  const bool wants_total = std::ranges::count(interest.is_wanted, true) == 0;
  for (Region& region : regions.list) {
    const bool is_wanted =
        std::ranges::any_of(region.variables, [&](Node own) { return interest.is_wanted[own]; });
    if (wants_total || is_wanted || region.network.has_forbidding_feature()) {
      result.parts.push_back(part_for(std::move(region), worker));
    }
  }
  return result;
}

PartPointer ConditionedNetwork::part_for(Region region, Worker worker) const {
  // Elimination spends far more on a cell than enumerating does.
  constexpr double kCostOfCell = 64;
  const MarkovNetwork& network = region.network;
  const double assignments = network.assignments();
  const bool can_list = assignments <= policy_.max_listed || network.size() == 1;
  const double max_cells =
      std::min(policy_.max_eliminated, can_list ? assignments / kCostOfCell : -kNever);
  if (max_cells > 4.0 * static_cast<double>(network.biases.size() + network.weights.size())) {
    if (auto tables = sparse_tables(network, max_cells, worker)) {
      return eliminated_part(std::move(region), std::move(*tables), policy_.max_bytes);
    }
  }
  if (can_list) return listed_part(std::move(region));
  if (policy_.samples == 0 || network.has_forbidding_feature()) {
    throw exact::TooDense(std::min(1e300, sizeof(double) * assignments));
  }
  return sampled_part(std::move(region), wiring_.kernels, policy_.samples, policy_.work);
}

}  // namespace pgmkit::inference::markov
