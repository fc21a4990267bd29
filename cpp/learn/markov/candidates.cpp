#include "learn/markov/candidates.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>
#include <unordered_set>

#include "learn/markov/derivatives.hpp"

namespace pgmkit::learn::markov {
namespace {

// The variance that is left once a weight that covers all of `whole` may move too.
double centred(double variance, double whole) {
  return variance < whole ? variance * (1 - variance / whole) : 0;
}

// A feature with its target, if it has one, as a last letter.
struct Ranked {
  double gain;
  Feature key;
};

class Ranker {
 public:
  Ranker(const Sample& sample, const Ranking& ranking, Worker worker)
      : derivatives(sample, ranking.probabilities),
        sample_(sample),
        rows_(sample.rows),
        ranking_(ranking),
        totals_(
            derivatives
                .of_extensions(Features(1), std::vector(1, joinable_slots({})), false, worker)[0]
                .on_new.variances) {
    for (std::size_t index = 0; index < ranking.present.size(); ++index) {
      const Feature& feature = ranking.present[index];
      present_.insert(is_joint() ? feature : feature + static_cast<State>(ranking.targets[index]));
    }
  }

  bool is_joint() const { return ranking_.targets.empty(); }

  // Those of the variables that may join the parent.
  std::vector<Slot> joinable_slots(FeatureView parent) const {
    const NodeSet scope = scope_of(parent);
    std::vector<Slot> slots;
    for (Node variable = 0; variable < rows_.variable_count(); ++variable) {
      if (!may_join(scope, variable)) continue;
      for (State state = rows_.first_state(variable); state < rows_.end_state(variable); ++state) {
        if (sample_.slots[state] != kNoSlot) slots.push_back(sample_.slots[state]);
      }
    }
    return slots;
  }

  void add_extensions(const Feature& parent, const ExtensionDerivatives& its, std::size_t most,
                      std::vector<Ranked>& found) const {
    const NodeSet scope = scope_of(parent);
    std::vector<std::pair<double, State>> offers;
    for (Node variable = 0; variable < rows_.variable_count(); ++variable) {
      if (!may_join(scope, variable)) continue;
      std::pair<double, State> best = {0, 0};
      const bool is_binary = rows_.states_of(variable) == 2;
      const auto offer = [&](State state, double residual, double old_variance, double variance) {
        const Derivatives derivative = {residual,
                                        centred(old_variance, its.parent.variance) + variance};
        const double gained = gain(derivative, scope.size() + 1);
        if (gained > best.first) best = {gained, state};
        if (!is_binary && gained > ranking_.min_gain) offers.emplace_back(-gained, state);
      };
      Derivatives rest = its.parent;
      double rest_variance = 0;
      for (State state = rows_.first_state(variable); state < rows_.end_state(variable); ++state) {
        const Slot slot = sample_.slots[state];
        if (slot == kNoSlot) continue;
        const double residual = its.on_old.residuals[slot] + its.on_new.residuals[slot];
        const double variance = centred(its.on_new.variances[slot], totals_[slot]);
        offer(state, residual, its.on_old.variances[slot], variance);
        rest += {-residual, -its.on_old.variances[slot]};
        rest_variance += variance;
      }
      // In a pair, a binary variable's other state would only shift an intercept.
      if (is_joint() && rows_.states_of(variable) > (scope.size() == 1 ? 2 : 1)) {
        offer(sample_.references[variable], rest.residual, rest.variance, rest_variance);
      }
      if (is_binary && best.first > ranking_.min_gain)
        offers.emplace_back(-best.first, best.second);
    }
    std::ranges::sort(offers);
    const std::size_t full = found.size() + most;
    for (const auto& [loss, state] : offers) {
      if (found.size() == full) break;
      Feature key = parent;
      key.insert(std::ranges::upper_bound(key, state), state);
      if (!is_joint()) key += static_cast<State>(rows_.variable_of(state));
      if (!present_.contains(key)) found.push_back({-loss, std::move(key)});
    }
  }

  void add_itself(const Feature& feature, Derivatives derivative,
                  std::vector<Ranked>& found) const {
    const NodeSet scope = scope_of(feature);
    const double gained = gain(derivative, scope.size());
    if (gained <= ranking_.min_gain || present_.contains(feature)) return;
    for (std::size_t size = 1; size < scope.size(); ++size) {
      if (!may_join(NodeSpan(scope).first(size), scope[size])) return;
    }
    found.push_back({gained, feature});
  }

  Candidates best_of(std::vector<std::vector<Ranked>> lists) const {
    std::vector<Ranked> all;
    for (std::vector<Ranked>& list : lists) std::ranges::move(list, std::back_inserter(all));
    std::ranges::sort(all, [](const Ranked& one, const Ranked& other) {
      return std::tie(other.gain, one.key) < std::tie(one.gain, other.key);
    });
    Candidates best;
    std::unordered_set<FeatureView> taken;
    for (const Ranked& ranked : all) {
      if (best.features.size() == ranking_.most) break;
      if (!taken.insert(ranked.key).second) continue;

      best.features.push_back(ranked.key);
      if (is_joint()) continue;
      best.targets.push_back(ranked.key.back());
      best.features.back().pop_back();
    }
    return best;
  }

  const FeatureDerivatives derivatives;

 private:
  NodeSet scope_of(FeatureView feature) const {
    NodeSet scope;
    rows_.for_each_condition(feature,
                             [&](Node variable, FeatureView) { scope.push_back(variable); });
    return scope;
  }

  bool may_join(NodeSpan scope, Node variable) const {
    return std::ranges::all_of(scope, [&](std::size_t member) {
      return ranking_.joinable[member * rows_.variable_count() + variable];
    });
  }

  double gain(Derivatives derivative, std::size_t conditions) const {
    const std::size_t order = std::min(conditions, ranking_.l1.size() - 1);
    const double excess = std::abs(derivative.residual) - ranking_.l1[order];
    if (excess <= 0) return 0;
    // Damped like an optimiser's first step, since the loss is far from quadratic where it is flat.
    return excess * excess / (2 * (derivative.variance + ranking_.l2[order]) + excess / 2);
  }

  const Sample& sample_;
  const StateRows& rows_;
  const Ranking& ranking_;
  Groups totals_;  // each slot's variance over all rows
  std::unordered_set<Feature> present_;
};

template <class Rank>
std::vector<std::vector<Ranked>> in_batches(std::span<const Feature> features, std::size_t size,
                                            Worker worker, Rank rank) {
  std::vector<std::vector<Ranked>> found((features.size() + size - 1) / size);
  worker.for_each(found.size(), [&](std::size_t batch, Worker own) {
    const auto rest = features.subspan(batch * size);
    rank(rest.first(std::min(size, rest.size())), found[batch], own);
  });
  return found;
}

}  // namespace

Candidates best_extensions(const Sample& sample, const Features& parents,
                           std::size_t max_per_parent, const Ranking& ranking, Worker worker) {
  const Ranker ranker(sample, ranking, worker);
  const auto rank = [&](std::span<const Feature> batch, std::vector<Ranked>& found, Worker own) {
    std::vector<std::vector<Slot>> wanted;
    for (const Feature& parent : batch) wanted.push_back(ranker.joinable_slots(parent));
    const auto derivatives =
        ranker.derivatives.of_extensions(batch, wanted, ranker.is_joint(), own);
    for (std::size_t index = 0; index < batch.size(); ++index) {
      ranker.add_extensions(batch[index], derivatives[index], max_per_parent, found);
    }
  };
  return ranker.best_of(in_batches(parents, 25, worker, rank));
}

Candidates best_among(const Sample& sample, const Features& offered, const Ranking& ranking,
                      Worker worker) {
  const Ranker ranker(sample, ranking, worker);
  const auto rank = [&](std::span<const Feature> batch, std::vector<Ranked>& found, Worker own) {
    const auto derivatives = ranker.derivatives.of(batch, own);
    for (std::size_t index = 0; index < batch.size(); ++index) {
      ranker.add_itself(batch[index], derivatives[index], found);
    }
  };
  return ranker.best_of(in_batches(offered, 16'000, worker, rank));
}

}  // namespace pgmkit::learn::markov
