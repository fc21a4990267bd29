#include "inference/mixed/adaptation.hpp"

#include <algorithm>
#include <numbers>
#include <numeric>

namespace pgmkit::inference::mixed {
namespace {

// The rest of the draws come from the node itself, which bounds the weights (Hesterberg 1995).
constexpr double kMaxFittedShare = 0.85;
// Further out, levels would soon run out of digits.
constexpr double kMaxLogOdds = 15;

double log_odds_of(double level) { return std::log(level / (1 - level)); }

struct Shares {
  Reals of_draw;
  double effective;
};

// The weights, raised to a power that leaves enough effective draws (Koblents & Míguez 2015).
Shares tempered(const Reals& log_weights) {
  constexpr double kMinEffectiveShare = 0.1, kCooling = 0.7, kMinPower = 1e-6;
  const auto alive = std::ssize(log_weights) - std::ranges::count(log_weights, kNever);
  for (double power = 1;; power *= kCooling) {
    Reals shares = log_weights;
    for (double& log : shares) log *= power;
    math::softmax(shares);
    const double effective =
        1 / std::inner_product(shares.begin(), shares.end(), shares.begin(), 0.0);
    if (effective >= kMinEffectiveShare * static_cast<double>(alive) || power < kMinPower)
      return {std::move(shares), effective};
  }
}

// Both kinds of component get a share only as far as they differ from the node by more than noise.
FittedComponent fit_to_levels(const Reals& levels, const Shares& shares, double earlier_scale) {
  // Rules of thumb: too narrow a proposal costs far more than too wide a one.
  constexpr double kWidening = 1.1, kFastestNarrowing = 0.25, kMaxScale = 1.5;
  constexpr double kLogisticVariance = std::numbers::pi * std::numbers::pi / 3;
  double mean = 0, square = 0;
  for (std::size_t at = 0; at < levels.size(); ++at) {
    const double log_odds = log_odds_of(levels[at]);
    mean += shares.of_draw[at] * log_odds, square += shares.of_draw[at] * log_odds * log_odds;
  }
  const double scale =
      std::clamp(std::sqrt(std::max(square - mean * mean, 0.0) / kLogisticVariance),
                 kFastestNarrowing * earlier_scale, kMaxScale);
  const double divergence =
      (mean * mean / kLogisticVariance + scale * scale - 1) / 2 - std::log(scale);
  const double signal = 1 - 2 / std::max(2.0, divergence * shares.effective);
  return {kMaxFittedShare * signal,
          std::clamp(mean, -kMaxLogOdds, kMaxLogOdds),
          std::min(kWidening * scale, kMaxScale),
          {}};
}

FittedComponent fit_to_states(std::size_t states, const Reals& drawn, const Shares& shares,
                              const Reals& plain) {
  Reals chances(states), plain_chances(states);
  for (std::size_t at = 0; at < drawn.size(); ++at)
    chances[static_cast<std::size_t>(drawn[at])] += shares.of_draw[at];
  for (const double state : plain)
    plain_chances[static_cast<std::size_t>(state)] += 1 / static_cast<double>(plain.size());
  // The component ignores the parents, so it takes only the share that the states' rise calls for.
  double rise = 0;
  for (std::size_t state = 0; state < states; ++state) {
    const double noise = std::sqrt(chances[state] * (1 - chances[state]) / shares.effective);
    rise += std::max(0.0, chances[state] - plain_chances[state] - noise);
  }
  return {std::min(2 * rise, kMaxFittedShare), 0, 1, std::move(chances)};
}

}  // namespace

double FittedComponent::shift(double& level) const {
  const auto bounded = [](double chance) { return std::clamp(chance, 0x1p-60, 1 - 0x1p-53); };
  const auto logistic = [&](double log_odds) { return bounded(1 / (1 + std::exp(-log_odds))); };
  double own = 0;  // the level within the component
  if (level < share) {
    own = bounded(level / share);
    level = logistic(centre + scale * log_odds_of(own));
  } else {
    level = bounded((level - share) / (1 - share));
    own = logistic((log_odds_of(level) - centre) / scale);
  }
  return -std::log(1 - share + share * own * (1 - own) / (scale * level * (1 - level)));
}

Adaptation adapted(const ParticlePlan& plan, const Adaptation& earlier, const Pilot& latest,
                   const Pilot& plain) {
  const Shares shares = tempered(latest.log_weights);
  Adaptation fitted(plan.core_terms);
  for (std::size_t term = 0; term < plan.core_terms; ++term) {
    const Reals& drawn = latest.drawn[term];
    if (drawn.empty()) continue;
    const std::size_t states = plan.states[plan.terms[term].column()];
    fitted[term] = states > 0
                       ? fit_to_states(states, drawn, shares, plain.drawn[term])
                       : fit_to_levels(drawn, shares, earlier.empty() ? 1 : earlier[term].scale);
  }
  return fitted;
}

}  // namespace pgmkit::inference::mixed
