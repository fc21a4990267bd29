#include "inference/tractable/live_leaves.hpp"

#include <numeric>
#include <utility>

namespace pgmkit::inference::tractable {
namespace {

constexpr std::uint32_t kNone = UINT32_MAX;

// What the path to each leaf asks of one parent.
struct Demands {
  struct Demand {
    std::uint32_t state = kNone;         // if it passed a test
    std::uint32_t last_failure = kNone;  // if it failed any
  };
  struct Failure {
    std::uint32_t state, previous;
  };

  Demands(const LocalModel& model, const std::vector<std::uint32_t>& states, Node parent,
          std::size_t leaves) {
    const auto place = std::ranges::find(model.parents, parent);
    if (model.tests.empty()) {
      std::size_t stride = 1;
      for (auto later = place + 1; later != model.parents.end(); ++later) stride *= states[*later];
      for (std::size_t row = 0; row < leaves; ++row) {
        by_leaf.push_back({static_cast<std::uint32_t>(row / stride % states[parent])});
      }
      return;
    }
    std::vector<Demand> waiting(1);
    for (std::size_t cell = 0; cell < model.tests.size(); cell += 2) {
      const Demand demand = waiting.back();
      if (model.tests[cell] < 0) {
        by_leaf.push_back(demand);
        waiting.pop_back();
      } else if (model.tests[cell] == place - model.parents.begin()) {
        const auto state = static_cast<std::uint32_t>(model.tests[cell + 1]);
        waiting.back().last_failure = static_cast<std::uint32_t>(failures.size());
        failures.push_back({state, demand.last_failure});
        waiting.push_back({state});
      } else {
        waiting.push_back(demand);
      }
    }
  }

  std::vector<Demand> by_leaf;
  std::vector<Failure> failures;
};

std::uint64_t hash_of(ListNumbering::List leaves) {
  std::uint64_t hash = 0;
  for (const std::uint32_t leaf : leaves) hash += scramble(leaf + 1);
  return hash;
}

}  // namespace

LiveLeaves::LiveLeaves(const LocalModel& model, const std::vector<std::uint32_t>& states, Node own)
    : model_(&model), states_(&states), leaf_count_(model.probabilities.size() / states[own]) {
  std::vector<std::uint32_t> leaves(leaf_count_);
  std::iota(leaves.begin(), leaves.end(), 0);
  sets_.number(leaves, hash_of(leaves));
}

std::vector<std::uint32_t> LiveLeaves::observe(Node parent,
                                               const std::function<void(std::size_t)>& grew) {
  const std::uint32_t states = (*states_)[parent];
  const Demands demands(*model_, *states_, parent, leaf_count_);
  const ListNumbering before = std::exchange(sets_, {});
  std::vector<std::uint32_t> renumbered, refused_by(states, kNone);
  std::vector<std::vector<std::uint32_t>> by_state(states);
  for (std::size_t set = 0; set < before.size(); ++set) {
    for (const std::uint32_t leaf : before[set]) {
      auto [required, failure] = demands.by_leaf[leaf];
      if (required != kNone) {
        by_state[required].push_back(leaf);
        continue;
      }
      for (; failure != kNone; failure = demands.failures[failure].previous) {
        refused_by[demands.failures[failure].state] = leaf;
      }
      for (std::uint32_t state = 0; state < states; ++state) {
        if (refused_by[state] != leaf) by_state[state].push_back(leaf);
      }
      grew(4 * states);
    }
    for (std::vector<std::uint32_t>& leaves : by_state) {
      const std::size_t bytes_before = sets_.bytes();
      renumbered.push_back(sets_.number(leaves, hash_of(leaves)));
      grew(sets_.bytes() - bytes_before + 8);
      leaves.clear();
    }
  }
  return renumbered;
}

}  // namespace pgmkit::inference::tractable
