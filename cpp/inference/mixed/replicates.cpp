#include "inference/mixed/replicates.hpp"

#include <algorithm>

namespace pgmkit::inference::mixed {

void Replicates::add(const Draws& run) {
  all_.add(run);
  resampling_variance_ += run.resampling_variance;
  approximate::Tally own(slots_, false);
  own.add(run);
  const bool has_weight = own.weights().total() > 0;
  log_weights_.push_back(has_weight ? own.weights().log_mean() : kNever);
  if (has_weight) own.write();
  Reals& values = estimates_.emplace_back();
  for (const Slot& slot : slots_)
    values.insert(values.end(), slot.values.begin(), slot.values.end());
}

Finding Replicates::write() const {
  constexpr double kMinEvenness = 1.0 / 3, kMinEffective = 9;
  if (all_.weights().total() == 0) return {Outcome::no_weight};
  all_.write();
  approximate::Weights runs;
  runs.add(log_weights_);
  // With too few runs to compare, the steps' own weights tell what resampling lost. Half as much
  // again is lost to imperfect moves, as measured on narrow peaks.
  const double within = 1.5 * resampling_variance_ / (runs.count() * runs.count());
  const double between = (1 / runs.evenness() - 1) / std::max(runs.count() - 1, 1.0);
  const double correction = runs.effective() / std::max(runs.effective() - 1, 0.5);

  double inflation = 0, compared = 0;
  std::size_t place = 0;
  for (const Slot& slot : slots_) {
    for (std::size_t cell = 0; cell < slot.values.size(); ++cell, ++place) {
      if (slot.errors[cell] == 0) continue;
      double variance = 0;
      for (std::size_t run = 0; run < log_weights_.size(); ++run) {
        const double share = runs.of(log_weights_[run]) / runs.total();
        if (share > 0)
          variance += std::pow(share * (estimates_[run][place] - slot.values[cell]), 2);
      }
      const double least = slot.errors[cell] * (runs.count() < 3 && within > 0 ? 2 : 1);
      const double error = std::max(least, std::sqrt(variance * correction));
      inflation += std::pow(error / slot.errors[cell], 2), ++compared;
      slot.errors[cell] = error;
    }
  }
  Finding found = all_.weights().finding();
  found.log_evidence_variance = std::max(found.log_evidence_variance + within, between);
  if (compared > 0) found.effective_samples *= compared / inflation;
  for (const Slot& slot : slots_) {
    for (double& error : slot.errors.first(slot.numbers ? 0 : slot.errors.size())) {
      error = std::max(error, approximate::unseen_error(found.effective_samples));
    }
  }
  const bool is_poor = runs.count() >= 3 && found.effective_samples < kMinEffective;
  found.outcome = runs.evenness() < kMinEvenness || is_poor ? Outcome::unconverged : Outcome::sound;
  found.methods = approximate::kSequentialMonteCarlo;
  return found;
}

}  // namespace pgmkit::inference::mixed
