#include "inference/approximate/branch_and_bound.hpp"

#include <algorithm>
#include <unordered_map>

#include "inference/approximate/proposal.hpp"

namespace pgmkit::inference::approximate {
namespace {

constexpr std::size_t kMaxTreeHeight = 1000;  // as the search recurses

// Given its ancestors in this tree, a variable's subtrees are independent. They depend only on its
// `context`. The vectors are by variable, with a last entry for a root above all.
struct PseudoTree {
  std::vector<NodeSet> children, contexts;
  std::size_t height = 0;

  PseudoTree(const Component& component, const NodeSet& order)
      : children(order.size() + 1), contexts(order.size() + 1) {
    std::vector<std::size_t> turns(order.size()), heights(children.size());
    for (std::size_t turn = 0; turn < order.size(); ++turn) turns[order[turn]] = turn;
    const auto pass_on = [&](const NodeSet& scope) {
      if (scope.empty()) return static_cast<Node>(order.size());
      const Node first = std::ranges::min(scope, {}, [&](Node member) { return turns[member]; });
      for (const Node member : scope) {
        if (member != first && !contains(contexts[first], member))
          contexts[first].push_back(member);
      }
      return first;
    };
    for (const LogTable& factor : component.factors) pass_on(factor.scope);
    for (const Node variable : order) {
      const Node parent = pass_on(contexts[variable]);
      children[parent].push_back(variable);
      height = std::max(height, heights[parent] = std::max(heights[parent], heights[variable] + 1));
      if (height > kMaxTreeHeight) return;
    }
  }
};

// The log of an assignment's weight is the heuristic's bound less a loss for each variable, which
// is never negative. So the losses along a branch bound all that lies below it.
class AndOrSearch {
 public:
  AndOrSearch(const Component& component, const PseudoTree& tree, const Proposal& heuristic,
              double max_steps, Worker worker)
      : tree_(tree),
        heuristic_(heuristic),
        steps_left_(max_steps),
        worker_(worker),
        assignment_(component.states.size()) {
    for (const std::uint32_t states : component.states) losses_.emplace_back(states);
  }

  // The allowance rises by steps, lest the search prove a poor branch's optimum first.
  std::optional<Assignment> run() {
    constexpr double kFirstAllowance = 0.25, kRise = 1.5, kMaxAllowance = 1e6;
    for (const Node root : tree_.children.back()) {
      double allowance = kFirstAllowance;
      while (least_loss(root, allowance) >= allowance) {
        if (steps_left_ < 0 || (allowance *= kRise) > kMaxAllowance) return std::nullopt;
      }
      if (steps_left_ < 0) return std::nullopt;
      read_off(root);
    }
    return assignment_;
  }

 private:
  struct Subproblem {
    double loss = 0;  // only a lower bound, until it is solved
    std::optional<std::uint32_t> state;
  };

  // Contexts are told apart by a 64-bit hash.
  Subproblem& subproblem(Node variable) {
    std::uint64_t key = scramble(variable + kGoldenRatio);
    for (const Node member : tree_.contexts[variable]) key = scramble(key + assignment_[member]);
    return known_[key];
  }

  // Of the variable's subtree. A result that reaches the allowance is only a lower bound.
  double least_loss(Node variable, double allowance) {
    if (--steps_left_ < 0) return -kNever;
    if (++steps_ % 4096 == 0) worker_.checkpoint();
    Subproblem& own = subproblem(variable);
    if (own.state || own.loss >= allowance) return own.loss;
    std::vector<double>& losses = losses_[variable];
    heuristic_.find_losses(variable, assignment_, losses);
    own.loss = allowance;
    for (auto next = std::ranges::min_element(losses); *next < own.loss;
         next = std::ranges::min_element(losses)) {
      assignment_[variable] = static_cast<std::uint32_t>(next - losses.begin());
      double total = std::exchange(*next, -kNever);
      const auto stays_within = [&](Node child) {
        const double left = own.loss - total, loss = least_loss(child, left);
        return loss < left && (total += loss) < own.loss;
      };
      if (std::ranges::all_of(tree_.children[variable], stays_within))
        own = {total, assignment_[variable]};
    }
    return own.loss;
  }

  void read_off(Node variable) {
    assignment_[variable] = subproblem(variable).state.value();
    for (const Node child : tree_.children[variable]) read_off(child);
  }

  const PseudoTree& tree_;
  const Proposal& heuristic_;
  double steps_left_;
  std::size_t steps_ = 0;
  Worker worker_;
  Assignment assignment_;
  std::vector<std::vector<double>> losses_;  // by variable, of the states yet to be tried
  std::unordered_map<std::uint64_t, Subproblem> known_;
};

}  // namespace

std::optional<Assignment> prove_mode(const Component& component, const NodeSet& order,
                                     double max_work, double max_bytes, Worker worker) {
  // The search gets about the time of its heuristic's tables. These affect only the speed.
  constexpr double kFirstCells = 256, kCellsGrowth = 8, kCellsPerStep = 16, kBytesPerStep = 64;
  const PseudoTree tree(component, order);
  if (tree.height > kMaxTreeHeight) return std::nullopt;
  for (double cells = kFirstCells;; cells *= kCellsGrowth) {
    Proposal heuristic(component, order, cells, false);
    const double steps = heuristic.work() / kCellsPerStep + 2 * static_cast<double>(order.size());
    if (heuristic.work() > max_work || heuristic.bytes() + steps * kBytesPerStep > max_bytes) break;
    heuristic.fill(true, worker);
    if (heuristic.log_total() == kNever) break;
    if (auto found = AndOrSearch(component, tree, heuristic, steps, worker).run()) return found;
    if (heuristic.is_exact()) break;
  }
  return std::nullopt;
}

}  // namespace pgmkit::inference::approximate
