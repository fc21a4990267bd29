#include "inference/approximate/guide.hpp"

#include <array>

#include "inference/approximate/variational.hpp"

namespace pgmkit::approximate {
namespace {

constexpr double kWaryShare = 0.3;

// A weight is inversely proportional to the chance of the draw.
double mix(double wary, double centred) {
  if (wary == kNever || centred == kNever) return kNever;
  return -soft_maximum(std::array{std::log(kWaryShare) - wary, std::log(1 - kWaryShare) - centred});
}

}  // namespace

void Guide::fill(bool maximise, std::optional<Component>& recentred, Worker worker) {
  wary_.fill(maximise, worker);
  if (is_exact() || log_total() == kNever) return;
  if (!recentred) recentred = recentre(component_, worker);
  centred_.emplace(*recentred, order_, most_cells_, true).fill(maximise, worker);
}

double Guide::draw(Random& random, Assignment& assignment, std::span<double> scratch) const {
  if (!centred_) return wary_.draw(random, assignment, scratch);
  const bool is_wary = random.uniform() < kWaryShare;
  const double own = (is_wary ? wary_ : *centred_).draw(random, assignment, scratch);
  if (own == kNever) return kNever;
  return is_wary ? mix(own, centred_->log_weight(assignment, scratch))
                 : mix(wary_.log_weight(assignment, scratch), own);
}

double Guide::log_weight(Assignment& assignment, std::span<double> scratch) const {
  const double wary = wary_.log_weight(assignment, scratch);
  return centred_ ? mix(wary, centred_->log_weight(assignment, scratch)) : wary;
}

std::vector<Assignment> Guide::greedy_choices() const {
  std::vector<Assignment> choices;
  Assignment choice(component_.states.size());
  std::vector<double> scratch(component_.most_states());
  if (wary_.choose_greedily(choice, scratch) > kNever) choices.push_back(choice);
  if (centred_ && centred_->choose_greedily(choice, scratch) > kNever) choices.push_back(choice);
  return choices;
}

}  // namespace pgmkit::approximate
