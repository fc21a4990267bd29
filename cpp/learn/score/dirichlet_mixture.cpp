#include "learn/score/dirichlet_mixture.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "learn/score/local_scorer.hpp"
#include "math/logarithms.hpp"
#include "math/normal.hpp"

namespace pgmkit::learn::score {
namespace {

// The pseudo-counts of a row in each component, of which the first are spread evenly. They were
// chosen by the distance to the true graphs of public networks, which a finer grid did not lower.
constexpr std::array<double, kComponents> kConcentrations = {0.25, 1, 4, 1, 4, 16, 64, 256};
constexpr std::size_t kUniformComponents = 3;
// The pseudo-counts of a cell of a node without parents. One more component has infinitely many.
constexpr std::array<double, kComponents - 1> kRootPseudoCounts = {0.0625, 0.25, 1, 4, 16, 64, 256};
constexpr double kLogComponents = 3 * std::numbers::ln2;
// A component this far below the best adds less than rounding does.
constexpr double kNegligibleComponent = 36;
constexpr std::size_t kSmallTableRows = 128;

double score_alone(std::span<const double> counts, double total, double states) {
  std::array<double, kComponents> logs;
  logs.back() = -total * std::log(states);
  for (std::size_t index = 0; index < kRootPseudoCounts.size(); ++index) {
    logs[index] = -log_rising_factorial(kRootPseudoCounts[index] * states, total);
    for (const double count : counts) {
      if (count > 0) logs[index] += log_rising_factorial(kRootPseudoCounts[index], count);
    }
  }
  return math::log_sum_exp(logs) - kLogComponents;
}

}  // namespace

DirichletMixture::DirichletMixture(const count::Table& table)
    : scale_(table), total_weight_(table.total_weight()) {
  const auto add_prior = [&](double uniform_share, double own_share) {
    Prior& prior = priors_.emplace_back();
    for (std::size_t index = 0; index < kComponents && own_share > 0; ++index) {
      const double share = index < kUniformComponents ? uniform_share : own_share;
      prior.pseudo_counts[index] = kConcentrations[index] * share;
      prior.log_gammas[index] = math::log_gamma(prior.pseudo_counts[index]);
    }
  };
  add_prior(1, 1);
  for (std::size_t rows = 0; rows < kSmallTableRows; ++rows) {
    log_design_effects_.push_back(log_design_effects(rows));
  }
  for (std::size_t column = 0; column < table.column_count(); ++column) {
    // Sorted, so that the order of the states does not tip any rounding.
    std::vector<double> seen;
    std::ranges::copy_if(table.state_counts(column), std::back_inserter(seen),
                         [](double count) { return count > 0; });
    std::ranges::sort(seen);
    const auto states = static_cast<double>(seen.size());
    double best_fit = 0;
    for (const double count : seen) best_fit += count * std::log(count / total_weight_);
    const double alone = states > 1 ? score_alone(seen, total_weight_, states) : 0;
    children_.push_back(
        {static_cast<std::uint32_t>(priors_.size()), states - 1, alone, best_fit - alone});
    for (const double count : table.state_counts(column)) {
      add_prior(1 / states, count / total_weight_);
    }
  }
}

ComponentSums DirichletMixture::terms(std::uint32_t prior, double count) const {
  const Prior& own = priors_[prior];
  std::array<double, kComponents> values, logs;
  for (std::size_t index = 0; index < kComponents; ++index) {
    values[index] = own.pseudo_counts[index] + count;
  }
  if (count < kStirlingStart) {
    std::ranges::transform(values, logs.begin(), math::log_gamma);
  } else {
    // In two loops, so that the second is vectorised.
    for (std::size_t index = 0; index < kComponents; ++index) logs[index] = std::log(values[index]);
    for (std::size_t index = 0; index < kComponents; ++index) {
      const double z = values[index];
      logs[index] = (z - 0.5) * logs[index] - z + math::kLogRootTwoPi + stirling_remainder(z);
    }
  }
  const double scale = prior == kRowPrior ? -scale_.scale() : scale_.scale();
  std::array<Fixed, kComponents> found;
  for (std::size_t index = 0; index < kComponents; ++index) {
    found[index] = static_cast<Fixed>((logs[index] - own.log_gammas[index]) * scale);
  }
  return std::bit_cast<ComponentSums>(found);
}

// Rows that share a row of the table say less about the centre than independent ones would.
std::array<double, kComponents> DirichletMixture::log_design_effects(
    std::size_t occupied_rows) const {
  if (occupied_rows < log_design_effects_.size()) return log_design_effects_[occupied_rows];
  const double size = std::max(total_weight_ / static_cast<double>(occupied_rows), 1.0);
  std::array<double, kComponents> logs{};
  for (std::size_t index = kUniformComponents; index < kComponents; ++index) {
    logs[index] = std::log((size + kConcentrations[index]) / (1 + kConcentrations[index]));
  }
  return logs;
}

double DirichletMixture::score(Node child, const ComponentSums& total, std::size_t occupied_rows,
                               double needed) const {
  const Child& own = children_[child];
  if (occupied_rows <= 1 || own.parameters < 1) return own.alone;
  const auto sums = std::bit_cast<std::array<Fixed, kComponents>>(total);
  std::array<double, kComponents> logs = log_design_effects(occupied_rows);
  for (std::size_t index = 0; index < kComponents; ++index) {
    // A centre that was fitted to the data is paid for, to the precision that the table needs.
    const double cost = std::max(own.regret - own.parameters / 2 * logs[index], 0.0);
    logs[index] = scale_.to_score(sums[index]) - (index < kUniformComponents ? 0 : cost);
  }
  const double best = std::ranges::max(logs);
  if (best < needed) return kNoScore;
  double sum = 0;
  for (const double log : logs) {
    if (log > best - kNegligibleComponent) sum += math::quick_exp(log - best);
  }
  return best + std::log(sum) - kLogComponents;
}

}  // namespace pgmkit::learn::score
