#include "markov/candidates.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>
#include <unordered_set>

namespace pgmkit::markov {
namespace {

// In nats. A smaller one may be no more than what the last fit left undone.
constexpr double kLeastGain = 1e-3;

// Of the pseudo-log-likelihood by one weight: the first derivative, and minus the second.
struct Slope {
  double residual = 0, variance = 0;

  void operator+=(Slope other) {
    residual += other.residual;
    variance += other.variance;
  }
};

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
  Ranker(const Sample& sample, const Ranking& ranking)
      : sample_(sample), rows_(sample.rows), ranking_(ranking), totals_(sample.slot_count()) {
    for (std::size_t index = 0; index < ranking.present.size(); ++index) {
      const Feature& feature = ranking.present[index];
      present_.insert(is_joint() ? feature : feature + static_cast<State>(ranking.targets[index]));
    }
    std::vector<float> residuals(totals_.size());
    for (std::size_t block = 0; block < rows_.block_count(); ++block) {
      sum_residuals(~RowSet(), block, residuals, totals_);
    }
  }

  std::vector<Ranked> extensions(const Feature& parent, std::size_t most) const {
    // The extension's weight acts on the parent's variables where the new condition holds, and on
    // the new variable where the parent holds.
    std::vector<float> old_residuals(totals_.size()), old_variances(totals_.size());
    std::vector<float> new_residuals(totals_.size()), new_variances(totals_.size());
    Slope own;
    for (std::size_t block = 0; block < rows_.block_count(); ++block) {
      sum_residuals(rows_.meeting(parent, block), block, new_residuals, new_variances);
      if (!is_joint()) continue;
      const RowSlopes slopes = row_slopes(parent, block);
      own += slopes.total;
      sample_.loops.sum_marked(marked(block, slopes.rows, slopes.count), slopes.residuals,
                               slopes.variances, old_residuals.data(), old_variances.data());
    }
    const NodeSet scope = scope_of(parent);
    std::vector<std::pair<double, State>> offers;
    for (Node variable = 0; variable < rows_.variable_count(); ++variable) {
      if (!may_join(scope, variable)) continue;
      std::pair<double, State> best = {0, 0};
      const bool is_binary = rows_.states_of(variable) == 2;
      const auto offer = [&](State state, double residual, double old_variance, double variance) {
        const Slope slope = {residual, centred(old_variance, own.variance) + variance};
        const double gained = gain(slope, scope.size() + 1);
        if (gained > best.first) best = {gained, state};
        if (!is_binary && gained > kLeastGain) offers.emplace_back(-gained, state);
      };
      Slope rest = own;
      double rest_variance = 0;
      for (State state = rows_.first_state(variable); state < rows_.end_state(variable); ++state) {
        const Slot slot = sample_.slots[state];
        if (slot == kNoSlot) continue;
        const double residual = old_residuals[slot] + new_residuals[slot];
        const double variance = centred(new_variances[slot], totals_[slot]);
        offer(state, residual, old_variances[slot], variance);
        rest += {-residual, -old_variances[slot]};
        rest_variance += variance;
      }
      // In a pair, a binary variable's other state would only shift an intercept.
      if (is_joint() && rows_.states_of(variable) > (scope.size() == 1 ? 2 : 1)) {
        offer(sample_.references[variable], rest.residual, rest.variance, rest_variance);
      }
      if (is_binary && best.first > kLeastGain) offers.emplace_back(-best.first, best.second);
    }
    std::ranges::sort(offers);
    std::vector<Ranked> found;
    for (const auto& [loss, state] : offers) {
      if (found.size() == most) break;
      Feature key = parent;
      key.insert(std::ranges::upper_bound(key, state), state);
      if (!is_joint()) key += static_cast<State>(rows_.variable_of(state));
      if (!present_.contains(key)) found.push_back({-loss, std::move(key)});
    }
    return found;
  }

  std::vector<Ranked> itself(const Feature& feature) const {
    const NodeSet scope = scope_of(feature);
    for (std::size_t size = 1; size < scope.size(); ++size) {
      if (!may_join(NodeSpan(scope).first(size), scope[size])) return {};
    }
    if (present_.contains(feature)) return {};
    Slope slope;
    for (std::size_t block = 0; block < rows_.block_count(); ++block) {
      slope += row_slopes(feature, block).total;
    }
    const double gained = gain(slope, scope.size());
    if (gained <= kLeastGain) return {};
    return {{gained, feature}};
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

 private:
  // The rows of a block on which a feature bears, and what each adds to its slope.
  struct RowSlopes {
    std::size_t count = 0;
    std::uint32_t rows[kTileRows];
    float residuals[kTileRows], variances[kTileRows];
    Slope total;
  };

  bool is_joint() const { return ranking_.targets.empty(); }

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

  double gain(Slope slope, std::size_t conditions) const {
    const std::size_t order = std::min(conditions, ranking_.l1.size() - 1);
    const double excess = std::abs(slope.residual) - ranking_.l1[order];
    if (excess <= 0) return 0;
    // Damped like a descent's first step, since the loss is far from quadratic where it is flat.
    return excess * excess / (2 * (slope.variance + ranking_.l2[order]) + excess / 2);
  }

  MarkedRows marked(std::size_t block, const std::uint32_t* rows, std::size_t count) const {
    return {sample_.marks.data() + block * kTileRows * sample_.groups, sample_.groups, rows, count};
  }

  const float* probabilities(std::size_t block) const {
    return ranking_.probabilities.data() + block * kTileRows * sample_.slot_count();
  }

  void sum_residuals(RowSet set, std::size_t block, std::vector<float>& residuals,
                     std::vector<float>& variances) const {
    std::uint32_t rows[kTileRows];
    std::size_t count = 0;
    set.for_each([&](std::size_t row) { rows[count++] = static_cast<std::uint32_t>(row); });
    if (count == 0) return;
    sample_.loops.sum_residuals(marked(block, rows, count), &sample_.weights[block * kTileRows],
                                probabilities(block), residuals.data(), variances.data());
  }

  RowSlopes row_slopes(FeatureView feature, std::size_t block) const {
    const float* const chances = probabilities(block);
    const std::size_t stride = sample_.slot_count();
    float residuals[kTileRows] = {}, variances[kTileRows] = {};
    RowSet touched;
    std::vector<Slot> slots;
    rows_.for_each_context(feature, block, [&](Node variable, FeatureView some, RowSet context) {
      float sign = 1;
      slots.clear();
      sample_.for_each_slot(variable, some, [&](Slot slot, float its_sign) {
        slots.push_back(slot);
        sign = its_sign;
      });
      const RowSet met = rows_.in_any(some, block), in_slots = sign > 0 ? met : ~met;
      touched = touched | context;
      context.for_each([&](std::size_t row) {
        float chance = 0;
        for (const Slot slot : slots) chance += chances[row * stride + slot];
        residuals[row] += sign * (static_cast<float>(in_slots.has(row)) - chance);
        variances[row] += chance * (1 - chance);
      });
    });
    RowSlopes slopes;
    touched.for_each([&](std::size_t row) {
      const float weight = sample_.weights[block * kTileRows + row];
      const std::size_t index = slopes.count++;
      slopes.rows[index] = static_cast<std::uint32_t>(row);
      slopes.total += {slopes.residuals[index] = weight * residuals[row],
                       slopes.variances[index] = weight * variances[row]};
    });
    return slopes;
  }

  const Sample& sample_;
  const StateRows& rows_;
  const Ranking& ranking_;
  std::unordered_set<Feature> present_;
  std::vector<float> totals_;  // each slot's variance over all rows
};

}  // namespace

Candidates best_extensions(const Sample& sample, const Features& parents,
                           std::size_t most_per_parent, const Ranking& ranking, Worker worker) {
  const Ranker ranker(sample, ranking);
  std::vector<std::vector<Ranked>> found(parents.size());
  worker.for_each(parents.size(), [&](std::size_t index, Worker) {
    found[index] = ranker.extensions(parents[index], most_per_parent);
  });
  return ranker.best_of(std::move(found));
}

Candidates best_among(const Sample& sample, const Features& offered, const Ranking& ranking,
                      Worker worker) {
  const Ranker ranker(sample, ranking);
  std::vector<std::vector<Ranked>> found(offered.size());
  worker.for_each(offered.size(),
                  [&](std::size_t index, Worker) { found[index] = ranker.itself(offered[index]); });
  return ranker.best_of(std::move(found));
}

}  // namespace pgmkit::markov
