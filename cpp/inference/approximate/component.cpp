#include "inference/approximate/component.hpp"

#include <algorithm>
#include <deque>
#include <numeric>

#include "inference/approximate/relevance.hpp"

namespace pgmkit::inference::approximate {
namespace {

using Domains = std::vector<std::vector<std::uint32_t>>;  // each variable's possible states

std::vector<std::uint32_t> possible_cells(const model::Factor& factor, const Domains& domains,
                                          const States& states) {
  std::vector<std::uint32_t> cells{0};
  for (const Node variable : factor.scope) {
    extend_cells(cells, domains[variable], stride_of(variable, factor.scope, states));
  }
  return cells;
}

// Removes each state that has only zeros in some factor, until there is none (Mackworth 1977).
// Returns false if a variable loses them all.
bool make_consistent(const std::vector<const model::Factor*>& factors, const States& states,
                     Domains& domains, Worker worker) {
  std::vector<std::vector<std::size_t>> touching(states.size());
  std::deque<std::size_t> pending;
  std::vector<bool> is_pending(factors.size());
  for (std::size_t index = 0; index < factors.size(); ++index) {
    if (std::ranges::min(factors[index]->values) > 0) continue;
    for (const Node variable : factors[index]->scope) touching[variable].push_back(index);
    pending.push_back(index);
    is_pending[index] = true;
  }
  std::vector<bool> is_supported;
  for (; !pending.empty(); is_pending[pending.front()] = false, pending.pop_front()) {
    worker.checkpoint();
    const model::Factor& factor = *factors[pending.front()];
    std::vector<std::uint32_t> cells = possible_cells(factor, domains, states);
    std::erase_if(cells, [&](std::uint32_t cell) { return factor.values[cell] == 0; });
    if (cells.empty()) return false;
    for (const Node variable : factor.scope) {
      if (domains[variable].size() == 1) continue;
      const std::uint32_t stride = stride_of(variable, factor.scope, states);
      is_supported.assign(states[variable], false);
      for (const std::uint32_t cell : cells) is_supported[cell / stride % states[variable]] = true;
      if (!std::erase_if(domains[variable], [&](auto state) { return !is_supported[state]; })) {
        continue;
      }
      for (const std::size_t other : touching[variable]) {
        if (!is_pending[other]) pending.push_back(other);
        is_pending[other] = true;
      }
    }
  }
  return true;
}

std::vector<Role> roles_in(const model::FactorGraph& graph, const Question& question,
                           const Interest& interest) {
  if (!graph.is_directed) return std::vector<Role>(graph.states.size(), Role::core);
  std::vector<NodeSet> families;
  for (const model::Factor& factor : graph.factors) families.push_back(factor.scope);
  return find_roles(families, question, interest);
}

Domains initial_domains(const States& states, const Question& question) {
  Domains domains(states.size());
  for (std::size_t variable = 0; variable < states.size(); ++variable) {
    const bool is_known = question.is_known(variable);
    domains[variable].resize(is_known ? 1 : states[variable]);
    std::iota(domains[variable].begin(), domains[variable].end(),
              is_known ? static_cast<std::uint32_t>(question.values[variable]) : 0);
  }
  return domains;
}

}  // namespace

double Component::log_product(const Assignment& assignment) const {
  double total = 0;
  for (const LogTable& factor : factors) total += factor.logs[factor.cell(states, assignment)];
  return total;
}

std::vector<Section> Component::neighbourhoods() const {
  std::vector<Section> sections(core);
  for (const LogTable& factor : factors) {
    for (const Node variable : factor.scope) sections[variable].add(factor, variable, states);
  }
  return sections;
}

Reduction reduce(const model::FactorGraph& graph, const Question& question,
                 const Interest& interest, Worker worker) {
  const std::vector<Role> roles = roles_in(graph, question, interest);
  std::vector<const model::Factor*> factors;  // those of the core, then those of barren variables
  std::deque<model::Factor> soft;
  for (std::size_t index = 0; index < graph.factors.size(); ++index) {
    if (!graph.is_directed || roles[index] == Role::core) factors.push_back(&graph.factors[index]);
  }
  for (Node variable = 0; variable < roles.size(); ++variable) {
    if (question.likelihoods[variable].empty()) continue;
    factors.push_back(
        &soft.emplace_back(model::Factor{{variable}, question.likelihoods[variable]}));
  }
  Domains domains = initial_domains(graph.states, question);
  if (!make_consistent(factors, graph.states, domains, worker)) return {{}, kNever, {}};

  Reduction result{question.values, 0, {}};
  const std::size_t core_factors = factors.size();
  for (Node variable = 0; variable < roles.size(); ++variable) {
    if (domains[variable].size() == 1) {
      result.known[variable] = domains[variable][0];
    } else if (roles[variable] == Role::barren) {
      factors.push_back(&graph.factors[variable]);
    }
  }

  Linkage linkage(result.known);
  std::vector<Node> anchors, positions(roles.size());
  for (const model::Factor* factor : factors) anchors.push_back(linkage.link(factor->scope));
  for (const NodeSet& scope : interest.joined) linkage.link(scope);
  for (Node variable = 0; variable < roles.size(); ++variable) {
    if (roles[variable] == Role::core) linkage.link({&variable, 1});  // it may be in no factor
  }
  for (NodeSet& group : linkage.groups(roles)) {
    Component& component = result.components.emplace_back();
    for (const Node variable : group) {
      positions[variable] = static_cast<Node>(component.states.size());
      component.codes.push_back(domains[variable]);
      component.states.push_back(static_cast<std::uint32_t>(domains[variable].size()));
      component.core += roles[variable] == Role::core;
    }
    component.variables = std::move(group);
  }

  for (std::size_t index = 0; index < factors.size(); ++index) {
    LogTable table;
    for (const Node variable : factors[index]->scope) {
      if (domains[variable].size() > 1) table.scope.push_back(positions[variable]);
    }
    for (const std::uint32_t cell : possible_cells(*factors[index], domains, graph.states)) {
      const double value = factors[index]->values[cell];
      table.logs.push_back(value > 0 ? std::log(value) : kNever);
    }
    if (anchors[index] == kNoNode) {
      result.log_constant += table.logs[0];
      continue;
    }
    Component& component = result.components[linkage.group_of(anchors[index])];
    component.has_zeros |= index < core_factors && std::ranges::min(table.logs) == kNever;
    (index < core_factors ? component.factors : component.barren).push_back(std::move(table));
  }
  return result;
}

}  // namespace pgmkit::inference::approximate
