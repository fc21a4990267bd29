// Branch and bound. A pass that lets each target depend on all variables above it, summed ones
// included, bounds what any choice of the remaining targets can reach from each node.
#include "inference/tractable/marginal_map.hpp"

#include "inference/tractable/frontier.hpp"
#include "inference/tractable/sweep.hpp"

namespace pgmkit::inference::tractable {
namespace {

// Or rounding could make each of many tied branches look better than the last.
constexpr double kTie = 1 + 1e-11;

struct Choice {
  math::Wide bound;
  std::uint32_t state;
};

struct Branching {
  std::size_t level;
  Frontier<math::Wide> frontier;
  std::vector<Choice> choices;  // the most promising last
};

}  // namespace

bool marginal_map(const DecisionDiagram& diagram, const exact::Question& question,
                  std::size_t max_steps, Worker worker) {
  exact::Question evidence = question;
  evidence.best.clear();
  NodeSet targets;
  SweepPlan plan{0, {}, true};
  for (Node variable = 0; variable < diagram.states.size(); ++variable) {
    plan.maximised.push_back(question.best[variable] != nullptr);
    if (plan.maximised.back()) targets.push_back(variable);
  }
  plan.depth = needed_depth(diagram, evidence, targets);
  Sweep<math::Wide, 1> bounds(diagram, evidence, plan);
  bounds.answer(0, 1, worker);
  const auto weigh = [&](std::size_t index, std::size_t node, std::uint32_t state) {
    return bounds.weight(index, node, state);
  };

  FrontierMover mover(diagram, worker);
  std::vector<Branching> path;
  std::vector<math::Wide> best_arrivals(diagram.nodes, math::Wide(0.0));
  const auto branch = [&](Frontier<math::Wide> frontier, std::size_t index) {
    for (;; ++index) {
      // All that arrives at a single node has the same future, so only the heaviest matters.
      if (frontier.size() == 1) {
        math::Wide& heaviest = best_arrivals[diagram.nodes_above(index) + frontier[0].node];
        if (!(heaviest * math::Wide(kTie) < frontier[0].weight)) return;
        heaviest = frontier[0].weight;
      }
      if (plan.maximised[diagram.levels[index].variable]) break;
      frontier = mover.advance(frontier, index, FrontierMover::kAnyState, weigh);
    }
    std::vector<Choice> choices;
    for (std::uint32_t state = diagram.levels[index].states; state-- > 0;) {
      math::Wide bound(0.0);
      for (const auto& [node, weight] : frontier) {
        bound = bound + weight * bounds.term(index, node, state);
      }
      choices.push_back({bound, state});
    }
    std::ranges::stable_sort(choices, [](Choice a, Choice b) { return a.bound < b.bound; });
    path.push_back({index, std::move(frontier), std::move(choices)});
  };

  math::Wide to_beat(0.0);
  std::vector<std::uint32_t> chosen(targets.size());
  for (branch({{0, math::Wide(1.0)}}, 0); !path.empty();) {
    if (mover.steps() > max_steps + 16 * diagram.edges) return false;
    auto& [index, frontier, choices] = path.back();
    if (choices.empty() || !(to_beat < choices.back().bound)) {
      path.pop_back();
      continue;
    }
    const Choice choice = choices.back();
    choices.pop_back();
    chosen[path.size() - 1] = choice.state;
    if (path.size() < targets.size()) {
      branch(mover.advance(frontier, index, choice.state, weigh), index + 1);
      continue;
    }
    to_beat = choice.bound * math::Wide(kTie);  // with no target left, the bound is exact
    for (std::size_t step = 0; step < path.size(); ++step) {
      const Level& level = diagram.levels[path[step].level];
      exact::write_code(question.best[level.variable], level.states, 0, chosen[step]);
    }
  }
  return true;
}

}  // namespace pgmkit::inference::tractable
