#include "inference/mixed/network_model.hpp"

#include <algorithm>
#include <stdexcept>

#include "inference/mixed/enumeration.hpp"
#include "inference/mixed/quadrature.hpp"
#include "inference/mixed/sampling.hpp"

namespace pgmkit::inference::mixed {

NetworkModel::NetworkModel(const model::Network& network, States states,
                           std::vector<bool> has_zeros, Options options)
    : network_(network),
      states_(std::move(states)),
      has_zeros_(std::move(has_zeros)),
      options_(options) {
  model::Rows shapes;
  for (const std::uint32_t count : states_) shapes.columns.push_back({nullptr, count});
  network.require_fit(shapes);
  if (has_zeros_.size() != network.size()) throw std::invalid_argument("need a mark for each node");
  for (std::size_t node = 0; node < network.size(); ++node) {
    families_.emplace_back(network.family(node).begin(), network.family(node).end());
    normals_.push_back(dynamic_cast<const model::NormalNode*>(&network.distribution(node)));
  }
}

approximate::Split NetworkModel::split(const approximate::Question& question,
                                       const approximate::Interest& interest, Worker) const {
  approximate::Split result{question.values, 0, {}};
  const auto is_wanted = [&](Node variable) -> bool { return interest.is_wanted[variable]; };
  const auto matters = [&](Node node) {
    return interest.seeks_evidence || has_zeros_[node] || !question.likelihoods[node].empty() ||
           (question.ranges.contains(node) && !normals_[node]);
  };
  NodeSet columns(states_.size(), kNoNode);
  for (approximate::Piece& piece : find_pieces(families_, question, interest)) {
    if (piece.variables.empty()) {
      std::erase_if(piece.nodes, std::not_fn(matters));
      if (piece.nodes.empty()) continue;
      const ParticlePlan plan = plan_for(std::move(piece), question, columns);
      const Particles one(plan, 1);
      for (const Term& term : plan.terms) one.add_logs(term, &result.log_constant);
      result.log_constant = or_never(result.log_constant);
    } else if (std::ranges::any_of(piece.variables, is_wanted) ||
               std::ranges::any_of(piece.nodes, matters)) {
      result.parts.push_back(part_for(plan_for(std::move(piece), question, columns), interest));
    }
  }
  return result;
}

ParticlePlan NetworkModel::plan_for(approximate::Piece piece, const approximate::Question& question,
                                    NodeSet& columns) const {
  ParticlePlan plan{std::move(piece.variables), {}, {}, {}, piece.core_nodes, question.group,
                    options_.may_be_exact};
  const auto column_of = [&](Node variable) {
    if (columns[variable] != kNoNode) return columns[variable];
    plan.states.push_back(states_[variable]);
    if (question.is_known(variable)) plan.known.push_back(question.values[variable]);
    return columns[variable] = static_cast<Node>(plan.states.size() - 1);
  };
  std::ranges::for_each(plan.variables, column_of);
  plan.terms.reserve(piece.nodes.size());
  for (const Node node : piece.nodes) {
    Term& term = plan.terms.emplace_back(Term{
        &network_.distribution(node), normals_[node], count::Axes(families_[node].size()), {}, {}});
    std::ranges::transform(families_[node], term.family.begin(), column_of);
    for (const double weight : question.likelihoods[node]) {
      term.log_likelihoods.push_back(std::log(weight));
    }
    if (question.ranges.contains(node)) term.range = question.ranges.at(node);
  }
  for (const Node node : piece.nodes) {
    for (const Node member : families_[node]) columns[member] = kNoNode;
  }
  return plan;
}

// An exact method may take somewhat longer than the samples would, and the more so as more
// precision is asked for.
std::unique_ptr<Part> NetworkModel::part_for(ParticlePlan plan,
                                             const approximate::Interest& interest) const {
  constexpr double kMinListed = 128, kMaxListed = 1 << 17, kMaxCells = 1 << 23;
  constexpr double kPointsForEachIntegral = 32;
  const double samples = static_cast<double>(interest.samples), assignments = plan.assignments();
  const double numbers = static_cast<double>(plan.unknown_numbers());
  const bool has_range = std::ranges::any_of(plan.terms, [](auto& term) { return !!term.range; });
  const bool may_be_exact = options_.may_be_exact || (interest.seeks_mode && numbers == 0);
  const bool can_list = assignments <= std::clamp(samples * samples / 64, kMinListed, kMaxListed) &&
                        assignments * (numbers + 2) * (numbers + 2) <= kMaxCells;
  if (may_be_exact && can_list && is_conditional_gaussian(plan) &&
      !(interest.seeks_mode && has_range)) {
    return enumerated_part(std::move(plan));
  }
  if (may_be_exact && numbers == 1 && !interest.seeks_mode &&
      assignments <= std::clamp(samples / kPointsForEachIntegral, 2.0, 1024.0)) {
    return integrated_part(std::move(plan), interest.samples);
  }
  return sampled_part(std::move(plan), options_.always_moves);
}

}  // namespace pgmkit::inference::mixed
