#include "inference/markov/network.hpp"

#include <algorithm>
#include <map>
#include <stdexcept>

#include "inference/approximate/relevance.hpp"

namespace pgmkit::inference::markov {

double MarkovNetwork::assignments() const {
  double product = 1;
  for (const std::uint32_t count : states) product *= count;
  return product;
}

NodeSet MarkovNetwork::scope(std::size_t feature) const {
  NodeSet variables;
  for (const Index condition : features[feature]) variables.push_back(subjects[condition]);
  return variables;
}

bool MarkovNetwork::has_forbidding_feature() const {
  return std::ranges::count(weights, kNever) > 0;
}

void MarkovNetwork::close_variable(std::uint32_t state_count) {
  subjects.resize(allowed.size(), size());
  states.push_back(state_count);
  biases.resize(biases.size() + state_count);
  first_cell.push_back(static_cast<Index>(biases.size()));
  first_condition.push_back(static_cast<Index>(allowed.size()));
}

MarkovNetwork from_literals(const States& states, std::span<const std::int64_t> starts,
                            std::span<const std::int32_t> variables,
                            std::span<const std::int32_t> codes, std::span<const double> weights) {
  const auto require = [](bool is_true) {
    if (!is_true) throw std::invalid_argument("the features' arrays are not in order");
  };
  require(starts.size() == weights.size() + 1 && variables.size() == codes.size() &&
          starts[0] == 0 && starts.back() == std::ssize(codes) && std::ranges::is_sorted(starts));
  MarkovNetwork network;
  network.weights.assign(weights.begin(), weights.end());
  std::vector<std::map<std::vector<Index>, Index>> numbers(states.size());
  std::vector<const Index*> uses;
  std::vector<Index> some;
  for (std::size_t feature = 0; feature < weights.size(); ++feature) {
    const auto end = static_cast<std::size_t>(starts[feature + 1]);
    require(starts[feature] < starts[feature + 1]);
    for (auto at = static_cast<std::size_t>(starts[feature]); at < end;) {
      const auto variable = static_cast<Node>(variables[at]);
      for (some.clear(); at < end && static_cast<Node>(variables[at]) == variable; ++at) {
        const auto code = static_cast<Index>(codes[at]);
        require(variable < states.size() && code < states[variable] &&
                (some.empty() || some.back() < code));
        some.push_back(code);
      }
      require(at == end || static_cast<Node>(variables[at]) > variable);
      uses.push_back(&numbers[variable][some]);
    }
    network.features.starts.push_back(uses.size());
  }
  for (Node variable = 0; variable < states.size(); ++variable) {
    for (auto& [allowed, number] : numbers[variable]) {
      number = static_cast<Index>(network.allowed.size());
      network.allowed.add(allowed);
    }
    network.close_variable(states[variable]);
  }
  for (const Index* number : uses) network.features.items.push_back(*number);
  return network;
}

Regions given(const MarkovNetwork& whole, const approximate::Question& question,
              std::span<const NodeSet> joined) {
  enum Status : std::uint8_t { met, open, unmet };
  std::vector<Status> statuses(whole.allowed.size());
  for (Index condition = 0; condition < statuses.size(); ++condition) {
    const Node variable = whole.subjects[condition];
    const auto allowed = whole.allowed[condition];
    if (allowed.size() == whole.states[variable]) continue;
    statuses[condition] = !question.is_known(variable) ? open
                          : contains(allowed, static_cast<Index>(question.values[variable]))
                              ? met
                              : unmet;
  }

  Regions regions;
  approximate::Linkage linkage(question.values);
  std::vector<double> alone(statuses.size()), weights;  // by condition; by feature that is left
  Lists left;
  NodeSet conditions, scope;
  for (std::size_t feature = 0; feature < whole.weights.size(); ++feature) {
    unsigned seen = met;
    for (const Index condition : whole.features[feature]) seen |= statuses[condition];
    const double weight = whole.weights[feature];
    regions.log_constant += seen == met ? weight : 0;
    if (seen != open) continue;
    conditions.clear();
    scope.clear();
    for (const Index condition : whole.features[feature]) {
      if (statuses[condition] != open) continue;
      conditions.push_back(condition);
      scope.push_back(whole.subjects[condition]);
    }
    if (conditions.size() == 1) {
      alone[conditions[0]] += weight;
      continue;
    }
    linkage.link(scope);
    left.add(conditions);
    weights.push_back(weight);
  }
  for (const NodeSet& together : joined) linkage.link(together);
  for (Node variable = 0; variable < whole.size(); ++variable) linkage.link({&variable, 1});

  std::vector<Index> renumbered(statuses.size());
  for (NodeSet& variables : linkage.groups(std::vector(whole.size(), approximate::Role::core))) {
    Region& region = regions.list.emplace_back(Region{std::move(variables), {}});
    MarkovNetwork& own = region.network;
    for (const Node variable : region.variables) {
      const Index first = whole.first_condition[variable],
                  end = whole.first_condition[variable + 1];
      for (Index condition = first; condition < end; ++condition) {
        renumbered[condition] = static_cast<Index>(own.allowed.size());
        own.allowed.add(whole.allowed[condition]);
      }
      own.close_variable(whole.states[variable]);
      const auto biases = std::span(own.biases).last(whole.states[variable]);
      for (Index condition = first; condition < end; ++condition) {
        for (const Index state : whole.allowed[condition]) biases[state] += alone[condition];
      }
      const std::vector<double>& likelihood = question.likelihoods[variable];
      for (std::size_t state = 0; state < likelihood.size(); ++state) {
        biases[state] += std::log(likelihood[state]);
      }
      if (std::ranges::max(biases) == kNever) regions.log_constant = kNever;
    }
  }
  for (std::size_t feature = 0; feature < left.size(); ++feature) {
    MarkovNetwork& own = regions.list[linkage.group_of(whole.subjects[left[feature][0]])].network;
    conditions.clear();
    for (const Index condition : left[feature]) conditions.push_back(renumbered[condition]);
    own.features.add(conditions);
    own.weights.push_back(weights[feature]);
  }
  return regions;
}

}  // namespace pgmkit::inference::markov
