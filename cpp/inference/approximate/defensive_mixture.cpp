#include "inference/approximate/defensive_mixture.hpp"

#include <array>

#include "inference/approximate/variational.hpp"

namespace pgmkit::inference::approximate {
namespace {

// Keeps each weight below 1 / 0.3 of what the defensive proposal alone would give it.
constexpr double kDefensiveShare = 0.3;

// A weight is inversely proportional to the chance of the draw.
double mix(double defensive, double centred) {
  if (defensive == kNever || centred == kNever) return kNever;
  return -math::log_sum_exp(
      std::array{std::log(kDefensiveShare) - defensive, std::log(1 - kDefensiveShare) - centred});
}

}  // namespace

void DefensiveMixture::fill(bool maximise, std::optional<Component>& recentred, Worker worker) {
  defensive_.fill(maximise, worker);
  if (is_exact() || log_total() == kNever) return;
  if (!recentred) recentred = recentre(component_, worker);
  centred_.emplace(*recentred, order_, max_cells_, true).fill(maximise, worker);
}

double DefensiveMixture::draw(Random& random, Assignment& assignment,
                              std::span<double> scratch) const {
  if (!centred_) return defensive_.draw(random, assignment, scratch);
  const bool is_defensive = random.uniform() < kDefensiveShare;
  const double own = (is_defensive ? defensive_ : *centred_).draw(random, assignment, scratch);
  if (own == kNever) return kNever;
  return is_defensive ? mix(own, centred_->log_weight(assignment, scratch))
                      : mix(defensive_.log_weight(assignment, scratch), own);
}

double DefensiveMixture::log_weight(Assignment& assignment, std::span<double> scratch) const {
  const double defensive = defensive_.log_weight(assignment, scratch);
  return centred_ ? mix(defensive, centred_->log_weight(assignment, scratch)) : defensive;
}

std::vector<Assignment> DefensiveMixture::greedy_choices() const {
  std::vector<Assignment> choices;
  Assignment choice(component_.states.size());
  std::vector<double> scratch(component_.max_states());
  if (defensive_.choose_greedily(choice, scratch) > kNever) choices.push_back(choice);
  if (centred_ && centred_->choose_greedily(choice, scratch) > kNever) choices.push_back(choice);
  return choices;
}

}  // namespace pgmkit::inference::approximate
