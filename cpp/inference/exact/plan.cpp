#include "inference/exact/plan.hpp"

#include <algorithm>
#include <iterator>
#include <limits>

#include "inference/exact/join_tree.hpp"

namespace pgmkit::inference::exact {
namespace {

using Index = JoinTree::Index;

// Lists a tree's steps, and multiplies each variable's evidence into its smallest tensor.
class Planner {
 public:
  Planner(const model::FactorGraph& graph, const std::vector<bool>& maximised,
          std::vector<Node> order)
      : maximised_(maximised),
        order_(std::move(order)),
        first_step_(static_cast<Tensor>(order_.size() + graph.factors.size() + 1)) {
    std::vector<Node> place(order_.size());
    for (Node index = 0; index < order_.size(); ++index) {
      place[order_[index]] = index;
      states_.push_back(graph.states[order_[index]]);
    }
    for (const model::Factor& factor : graph.factors) {
      NodeSet scope;
      for (const Node variable : factor.scope) {
        if (graph.states[variable] > 1) scope.push_back(place[variable]);
      }
      std::ranges::sort(scope);
      add_leaf(static_cast<Tensor>(order_.size() + leaves_.size()), std::move(scope));
    }
    add_leaf(first_step_ - 1, {});
    // As a leaf of the tree, the evidence keeps its variable from being eliminated too early.
    for (Node index = 0; index < order_.size(); ++index) {
      if (is_maximised(index)) add_leaf(order_[index], {index});
    }
  }

  Plan run(bool for_reuse, Worker worker) {
    JoinTree tree(states_, leaves_);
    if (maximised_.empty()) tree.improve(for_reuse, worker);
    const auto& joints = tree.joints();
    const std::vector<NodeSet> guests = choose_hosts(tree);
    std::vector<Partial> done;
    std::vector<std::pair<Index, bool>> pending{{static_cast<Index>(joints.size() - 1), false}};
    while (!pending.empty()) {
      const auto [index, is_ready] = pending.back();
      const JoinTree::Joint& joint = joints[index];
      if (joint.left != JoinTree::kNone && !is_ready) {
        pending.back().second = true;
        pending.insert(pending.end(), {{joint.right, false}, {joint.left, false}});
        continue;
      }
      pending.pop_back();
      if (is_ready) {
        add_step(done[done.size() - 2], done.back(), joint.scope);
        done.pop_back();
      } else {
        done.push_back({leaf_tensors_[index], leaves_[index]});
      }
      for (const Node variable : guests[index]) {
        NodeSet kept = done.back().scope;
        if (!contains(joint.scope, variable)) std::erase(kept, variable);
        add_step(done.back(), {order_[variable], {variable}}, kept);
      }
    }
    // Each term has its indices and a running sum to draw from; each entry a value and a flow.
    plan_.bytes = 16 * plan_.terms + 8 * max_terms_ + 40 * entries_;
    if (max_terms_ > UINT32_MAX) plan_.terms = std::numeric_limits<double>::infinity();
    return std::move(plan_);
  }

 private:
  struct Partial {
    Tensor tensor;
    NodeSet scope;
  };

  bool is_maximised(Node place) const { return !maximised_.empty() && maximised_[order_[place]]; }

  void add_leaf(Tensor tensor, NodeSet scope) {
    leaf_tensors_.push_back(tensor);
    leaves_.push_back(std::move(scope));
  }

  std::vector<NodeSet> choose_hosts(const JoinTree& tree) const {
    const auto constant = static_cast<Index>(first_step_ - 1 - order_.size());
    std::vector hosts(order_.size(), std::pair(std::numeric_limits<double>::infinity(), constant));
    for (Index index = 0; index < tree.joints().size(); ++index) {
      const NodeSet& scope = index < leaves_.size() ? leaves_[index] : tree.joints()[index].scope;
      const std::pair host(tree.cells(scope), index);
      for (const Node variable : scope) hosts[variable] = std::min(hosts[variable], host);
    }
    std::vector<NodeSet> guests(tree.joints().size());
    for (Node variable = 0; variable < order_.size(); ++variable) {
      if (!is_maximised(variable)) guests[hosts[variable].second].push_back(variable);
    }
    return guests;
  }

  // Replaces `left` by the result.
  void add_step(Partial& left, const Partial& right, const NodeSet& kept) {
    all_.clear();
    std::ranges::set_union(left.scope, right.scope, std::back_inserter(all_));
    Plan::Step step{left.tensor, right.tensor, {}, {}, false};
    double terms = 1, entries = 1;
    // What will be eliminated soonest varies fastest, so that sums read neighbouring entries.
    for (auto variable = all_.rbegin(); variable != all_.rend(); ++variable) {
      terms *= states_[*variable];
      if (contains(kept, *variable)) {
        entries *= states_[*variable];
        step.kept.push_back(order_[*variable]);
      } else {
        step.eliminated.push_back(order_[*variable]);
        step.always_sums |= !maximised_.empty() && !is_maximised(*variable);
      }
    }
    plan_.terms += terms;
    entries_ += entries;
    max_terms_ = std::max(max_terms_, terms);
    left.tensor = static_cast<Tensor>(first_step_ + plan_.steps.size());
    left.scope = kept;
    plan_.steps.push_back(std::move(step));
  }

  const std::vector<bool>& maximised_;
  const std::vector<Node> order_;
  const Tensor first_step_;
  std::vector<double> states_;
  std::vector<NodeSet> leaves_;
  std::vector<Tensor> leaf_tensors_;
  NodeSet all_;
  Plan plan_;
  double entries_ = 0, max_terms_ = 0;
};

}  // namespace

Plan make_plan(const model::FactorGraph& graph, const std::vector<bool>& maximised, bool for_reuse,
               Worker worker) {
  Planner planner(graph, maximised, elimination_order(graph, maximised, for_reuse, worker));
  return planner.run(for_reuse, worker);
}

}  // namespace pgmkit::inference::exact
