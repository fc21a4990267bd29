#include "inference/markov/lanes.hpp"

#include <algorithm>
#include <optional>

namespace pgmkit::inference::markov {
namespace {

using Weighted = std::vector<std::pair<Index, double>>;

// Evidence reduces many features to the same pair, so repeats are merged.
void append_merged(Weighted& entries, Lists& lists, std::vector<double>& weights) {
  std::ranges::sort(entries);
  for (const auto& [item, weight] : entries) {
    if (lists.items.size() > lists.starts.back() && lists.items.back() == item) {
      weights.back() += weight;
    } else {
      lists.items.push_back(item);
      weights.push_back(weight);
    }
  }
  lists.starts.push_back(lists.items.size());
}

void for_each_block(const Wiring& wiring, std::span<const count::Column> columns, std::size_t rows,
                    Worker caller,
                    const std::function<void(Lanes&, std::size_t, std::size_t)>& use) {
  std::vector<std::optional<Lanes>> scratch(caller.thread_count());
  caller.for_each((rows + kLanes - 1) / kLanes, [&](std::size_t block, Worker worker) {
    std::optional<Lanes>& lanes = scratch[worker.index()];
    if (!lanes) lanes.emplace(wiring);
    const std::size_t first = block * kLanes, count = std::min(kLanes, rows - first);
    for (Node variable = 0; variable < columns.size(); ++variable) {
      const count::Column& column = columns[variable];
      if (!column.codes) continue;
      LaneCodes codes{};
      column.visit([&](const auto* all) {
        for (std::size_t lane = 0; lane < count; ++lane) {
          codes[lane] = all[first + lane] < column.states ? all[first + lane] : 0;
        }
      });
      lanes->set(variable, codes);
    }
    use(*lanes, first, count);
  });
}

}  // namespace

Wiring::Wiring(const MarkovNetwork& own, const kernels::GibbsKernels& loops)
    : network(own), kernels(loops) {
  std::vector<Weighted> pairs(network.allowed.size()), others(pairs.size());
  for (std::size_t feature = 0; feature < network.weights.size(); ++feature) {
    const auto conditions = network.features[feature];
    const double weight = network.weights[feature];
    if (conditions.size() == 2) {
      pairs[conditions[0]].emplace_back(conditions[1], weight);
      pairs[conditions[1]].emplace_back(conditions[0], weight);
      continue;
    }
    const auto number = static_cast<Index>(longer_features++);
    for (const Index condition : conditions) others[condition].emplace_back(number, weight);
  }
  for (Weighted& entries : pairs) append_merged(entries, partners, partner_weights);
  for (Weighted& entries : others) append_merged(entries, uses, use_weights);
}

double Wiring::sweep_cost() const {
  return static_cast<double>(4 * (partners.items.size() + uses.items.size()) +
                             300 * network.biases.size() + 20 * network.allowed.items.size());
}

Lanes::Lanes(const Wiring& wiring)
    : wiring_(wiring),
      network_(wiring.network),
      codes_(network_.size()),
      met_(network_.allowed.size()),
      passed_(wiring.longer_features),
      ahead_(wiring.uses.items.size()),
      by_state_(std::ranges::max(network_.states)),
      masks_(network_.weights.size() + 1),
      weights_(masks_.size()),
      logs_(by_state_.size() * kLanes) {
  for (Index condition = 0; condition < met_.size(); ++condition) {
    met_[condition] = network_.allowed[condition][0] == 0 ? ~Mask{0} : 0;
  }
}

void Lanes::set(Node variable, const LaneCodes& codes) {
  codes_[variable] = codes;
  if (network_.states[variable] == 2) {
    Mask ones = 0;
    for (std::size_t lane = 0; lane < kLanes; ++lane) ones |= Mask{codes[lane]} << lane;
    by_state_[0] = ~ones;
    by_state_[1] = ones;
  } else {
    std::fill_n(by_state_.begin(), network_.states[variable], 0);
    for (std::size_t lane = 0; lane < kLanes; ++lane) by_state_[codes[lane]] |= Mask{1} << lane;
  }
  for (Index condition = network_.first_condition[variable];
       condition < network_.first_condition[variable + 1]; ++condition) {
    met_[condition] = 0;
    for (const Index state : network_.allowed[condition]) met_[condition] |= by_state_[state];
  }
}

// A feature's other conditions are those passed, with their new states, and those ahead, with
// their old ones. So a sweep costs a long feature its length, and not the square of that.
void Lanes::sweep(const Visit& visit, Node only) {
  const Lists& uses = wiring_.uses;
  std::ranges::fill(passed_, ~Mask{0});
  for (std::size_t condition = met_.size(); condition-- > 0;) {
    const Mask met = met_[condition];
    Mask* ahead = ahead_.data() + uses.starts[condition];
    for (const Index feature : uses[condition]) {
      *ahead++ = passed_[feature];
      passed_[feature] &= met;
    }
  }
  std::ranges::fill(passed_, ~Mask{0});
  for (Node variable = 0; variable < network_.size() && variable <= only; ++variable) {
    if (only == kNoNode || variable == only) {
      weigh(variable);
      visit(variable, logs_.data());
    }
    for (Index condition = network_.first_condition[variable];
         condition < network_.first_condition[variable + 1]; ++condition) {
      const Mask met = met_[condition];
      for (const Index feature : uses[condition]) passed_[feature] &= met;
    }
  }
}

void Lanes::weigh(Node variable) {
  std::fill_n(logs_.begin(), network_.states[variable] * kLanes, 0.0);
  for (Index condition = network_.first_condition[variable];
       condition < network_.first_condition[variable + 1]; ++condition) {
    std::size_t count = 0;
    const auto offer = [&](Mask mask, double weight) {
      masks_[count] = mask;
      weights_[count] = weight;
      count += mask != 0;
    };
    const double* weight = wiring_.partner_weights.data() + wiring_.partners.starts[condition];
    for (const Index partner : wiring_.partners[condition]) offer(met_[partner], *weight++);
    std::size_t use = wiring_.uses.starts[condition];
    for (const Index feature : wiring_.uses[condition]) {
      offer(passed_[feature] & ahead_[use], wiring_.use_weights[use]);
      ++use;
    }
    if (count == 0) continue;
    LaneNumbers sums{};
    wiring_.kernels.add_where(masks_.data(), weights_.data(), count, sums.data());
    for (const Index state : network_.allowed[condition]) {
      for (std::size_t lane = 0; lane < kLanes; ++lane) logs_[state * kLanes + lane] += sums[lane];
    }
  }
}

LaneNumbers Lanes::log_weights() {
  std::size_t count = 0;
  for (std::size_t feature = 0; feature < network_.weights.size(); ++feature) {
    Mask mask = ~Mask{0};
    for (const Index condition : network_.features[feature]) mask &= met_[condition];
    masks_[count] = mask;
    weights_[count] = network_.weights[feature];
    count += mask != 0;
  }
  LaneNumbers sums{};
  wiring_.kernels.add_where(masks_.data(), weights_.data(), count, sums.data());
  return sums;
}

void row_log_weights(const Wiring& wiring, std::span<const count::Column> columns,
                     std::span<double> found, Worker worker) {
  for_each_block(wiring, columns, found.size(), worker,
                 [&](Lanes& lanes, std::size_t first, std::size_t count) {
                   std::copy_n(lanes.log_weights().begin(), count, &found[first]);
                 });
}

void row_conditionals(const Wiring& wiring, std::span<const count::Column> columns, Node target,
                      std::span<double> found, Worker worker) {
  const std::size_t states = wiring.network.states[target];
  const auto use = [&](Lanes& lanes, std::size_t first, std::size_t count) {
    const auto write = [&](Node, double* logs) {
      wiring.kernels.softmax(logs, states);
      for (std::size_t lane = 0; lane < count; ++lane) {
        for (std::size_t state = 0; state < states; ++state) {
          found[(first + lane) * states + state] = logs[state * kLanes + lane];
        }
      }
    };
    lanes.sweep(write, target);
  };
  for_each_block(wiring, columns, found.size() / states, worker, use);
}

}  // namespace pgmkit::inference::markov
