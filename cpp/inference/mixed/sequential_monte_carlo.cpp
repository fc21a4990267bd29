#include "inference/mixed/sequential_monte_carlo.hpp"

#include <algorithm>

#include "inference/approximate/weighting.hpp"

namespace pgmkit::inference::mixed {
namespace {

// Effective draws as a share of all: for a step that ends a stage, and for one within it.
constexpr double kEvenToFinish = 0.3, kEvenToNarrow = 0.15, kEvenToCool = 0.5;
constexpr std::size_t kMaxSteps = 1000;  // of one stage

approximate::Weights weights_of(const Reals& logs) {
  approximate::Weights weights;
  weights.add(logs);
  return weights;
}

Reals less(Reals logs, const Reals& others) {
  for (std::size_t at = 0; at < logs.size(); ++at) logs[at] = or_never(logs[at] - others[at]);
  return logs;
}

// Calls use() while the term's number is at its median in each particle.
template <class Use>
void at_medians(const Term& term, Particles& particles, Use use) {
  const double observed = particles.get(term.column(), 0);
  particles.place_at_scores(term, Reals(particles.size()).data());
  use(observed);
  std::ranges::fill(particles.numbers(term.column()), observed);
}

// About the highest that the log of the term's density could be, in each particle.
Reals log_peaks(const Term& term, Particles& particles) {
  Reals peaks(particles.size());
  at_medians(term, particles, [&](double) { particles.add_logs(term, peaks.data()); });
  return peaks;
}

// Whether the observed number is far in the tail of even the best particle, though many lie mostly
// within the slack. A heavy tail is so flat that the weights need not show this.
bool misses_every_peak(const Term& term, const Particles& particles, const Reals& gains,
                       const Reals& earlier) {
  constexpr double kTail = 0.005;
  const auto best = static_cast<std::size_t>(std::ranges::max_element(gains) - gains.begin());
  double below = 0, through = 0;
  particles.find_levels(term, {best, 1}, &below, &through);
  const auto inside =
      std::ranges::count_if(earlier, [](double log) { return log > std::log(0.5); });
  return (through < kTail || below > 1 - kTail) && 4 * inside > std::ssize(earlier);
}

// Or whether some particle is far down the side of a peak so high that few draws would hit it.
// `gains` are the logs of the term's density, less the `earlier` ones.
bool may_hide_peak(const Term& term, Particles& particles, const Reals& gains,
                   const Reals& earlier) {
  // A log. The floor of a node with gross errors passes only the smaller. A small population would
  // lose more to resampling than it gained from a minor peak above such a floor.
  const double far_down = gains.size() > 128 ? 9 : 20;
  const auto [least, greatest] = std::ranges::minmax(gains);
  if (greatest == kNever || misses_every_peak(term, particles, gains, earlier)) return true;
  if (least >= greatest - far_down) return false;
  const Reals peaks = log_peaks(term, particles);
  const approximate::Weights weights = weights_of(gains);
  const double matters = weights.log_mean() + std::log(kHighPeak);
  for (std::size_t at = 0; at < gains.size(); ++at) {
    if (gains[at] < greatest - far_down && peaks[at] - earlier[at] > matters) return true;
  }
  return false;
}

class Annealer {
 public:
  Annealer(const ParticlePlan& plan, std::size_t sweeps, Population& population, Worker worker)
      : plan_(plan), sweeps_(sweeps), population_(population), worker_(worker) {}

  double log_evidence = 0, variance = 0;

  void close_in_on(std::size_t index) {
    constexpr double kFastest = 0.3;  // the slack shrinks by no more, lest a minor peak be lost
    constexpr int kMaxStalls = 3;
    int stalls = 0;  // successive steps that gained next to nothing
    const Term& term = plan_.terms[index];
    activate_ancestors(index);
    double slack = population_.stage(index).slack, factor = kFastest;
    const auto current = [&] {
      const bool is_flat = term.range || std::isinf(slack);
      return is_flat ? Reals(population_.particles.size()) : population_.logs(index).start;
    };
    for (std::size_t step = 1; slack > 0 && log_evidence > kNever; ++step) {
      const Reals earlier = current();
      double next = 0;
      Reals logs, gains;
      const auto evenness_at = [&](double trial) {
        logs = population_.logs_with_slack(index, next = trial);
        const approximate::Weights weights = weights_of(gains = less(logs, earlier));
        // A step that leaves every particle outside, on a flat tail, would be even too. It is
        // taken only once the particles have shown that they can get no nearer.
        if (trial == 0 || stalls >= kMaxStalls) return weights.evenness();
        return std::min(weights.evenness(), std::exp(weights.log_mean()));
      };
      const bool can_finish =
          evenness_at(0) >= kEvenToFinish &&
          (term.range || !may_hide_peak(term, population_.particles, gains, earlier));
      if (!can_finish && step < kMaxSteps) {
        double evenness = evenness_at(std::isinf(slack) ? typical_distance(term) : slack * factor);
        for (int retreat = 0; evenness < kEvenToNarrow && retreat < 40; ++retreat) {
          evenness = evenness_at(std::isinf(slack) ? 2 * next : (next + slack) / 2);
        }
        // A distribution function that has run out of digits can lead no further.
        if (evenness == 0) evenness_at(0);
        if (!std::isinf(slack) && next > 0) {
          stalls = next > 0.98 * slack ? stalls + 1 : 0;
          factor = std::clamp(std::pow(next / slack, evenness > 0.4 ? 2 : 1), kFastest, 0.9);
          for (const std::size_t column : term.family) {
            if (plan_.is_unknown(column)) population_.narrow(column, next / slack);
          }
        }
      }
      population_.set_slack(index, slack = next, logs);
      population_.lift_rare_states(gains);
      advance(gains);
    }
  }

  // Returns the log weights of the last step, after which nothing is resampled.
  Reals cool() {
    const std::size_t count = population_.particles.size();
    for (std::size_t term = 0; term < plan_.core_terms; ++term) population_.activate(term);
    double coldness = 0, rise = 1;
    for (std::size_t step = 1; log_evidence > kNever; ++step) {
      Reals whole(count), gains(count);
      for (std::size_t term = 0; term < plan_.core_terms; ++term) {
        if (plan_.is_unknown_number(plan_.terms[term].column())) continue;
        const Population::Logs& logs = population_.logs(term);
        for (std::size_t at = 0; at < count; ++at)
          whole[at] += or_never(logs.end[at] - logs.start[at]);
      }
      // Particles that zeros rule out are lost however short the step.
      const auto alive = static_cast<double>(std::ssize(whole) - std::ranges::count(whole, kNever));
      const auto effective_at = [&](double trial) {
        for (std::size_t at = 0; at < count; ++at) gains[at] = trial * whole[at];
        return weights_of(gains).effective();
      };
      if (effective_at(1 - coldness) >= kEvenToFinish * alive || step == kMaxSteps) {
        population_.set_coldness(1);
        return gains;
      }
      rise = std::min(4 * rise, (1 - coldness) / 2);
      while (effective_at(rise) < kEvenToCool * alive) rise /= 2;
      population_.set_coldness(coldness += rise);
      advance(gains);
    }
    return Reals(count);
  }

 private:
  void activate_ancestors(std::size_t last) {
    std::vector<bool> is_needed(plan_.states.size());
    is_needed[plan_.terms[last].column()] = true;
    for (std::size_t term = last + 1; term-- > 0;) {
      const std::size_t column = plan_.terms[term].column();
      if (!is_needed[column] || (term < last && !plan_.is_unknown(column))) continue;
      for (const std::size_t parent : plan_.terms[term].parents()) is_needed[parent] = true;
    }
    for (std::size_t term = 0; term <= last; ++term) {
      const std::size_t column = plan_.terms[term].column();
      if (term == last || (is_needed[column] && plan_.is_unknown(column)))
        population_.activate(term);
    }
  }

  // The median, among the particles that miss the evidence at all.
  double typical_distance(const Term& term) {
    Reals distances;
    const auto measure = [&](Range wanted) {
      for (const double value : population_.particles.numbers(term.column())) {
        const double distance = std::abs(wanted.nearest(value) - value);
        if (distance > 0 && std::isfinite(distance)) distances.push_back(distance);
      }
    };
    term.range
        ? measure(*term.range)
        : at_medians(term, population_.particles, [&](double seen) { measure({seen, seen}); });
    if (distances.empty()) return 0;
    std::ranges::nth_element(distances, distances.begin() + std::ssize(distances) / 2);
    return distances[distances.size() / 2];
  }

  void advance(const Reals& gains) {
    const approximate::Weights weights = weights_of(gains);
    log_evidence = weights.total() > 0 ? log_evidence + weights.log_mean() : kNever;
    if (log_evidence == kNever) return;
    variance += 1 / weights.effective() - 1 / weights.count();
    population_.resample(gains);
    for (std::size_t sweep = 0; sweep < sweeps_; ++sweep) {
      worker_.checkpoint();
      population_.sweep();
    }
  }

  const ParticlePlan& plan_;
  const std::size_t sweeps_;
  Population& population_;
  Worker worker_;
};

}  // namespace

SharpTerms find_sharp_terms(const ParticlePlan& plan, Population& drawn) {
  SharpTerms sharp;
  for (std::size_t index = 0; index < plan.core_terms; ++index) {
    const Term& term = plan.terms[index];
    if (!plan.measures_number(term)) continue;
    const Population::Logs& logs = drawn.logs(index);
    if (!may_hide_peak(term, drawn.particles, logs.end, logs.start)) continue;
    sharp.terms.push_back(index);
    const double peak = std::ranges::max(log_peaks(term, drawn.particles));
    const double height = std::exp(peak - weights_of(logs.end).log_mean());
    sharp.height = std::isnan(height) ? -kNever : std::max(sharp.height, height);
  }
  return sharp;
}

void anneal(const ParticlePlan& plan, std::span<const std::size_t> sharp_terms, std::size_t sweeps,
            Population& population, Draws& draws, Worker worker) {
  Annealer annealer(plan, sweeps, population, worker);
  for (std::size_t term = 0; term < plan.core_terms; ++term) {
    const bool is_sharp = std::ranges::find(sharp_terms, term) != sharp_terms.end();
    if (is_sharp || plan.terms[term].range) annealer.close_in_on(term);
  }
  draws.log_weights = annealer.cool();
  for (double& log_weight : draws.log_weights) log_weight += annealer.log_evidence;
  draws.resampling_variance = annealer.variance;
}

void freeze(const ParticlePlan& plan, Population& population, Worker worker) {
  constexpr double kColdest = 1e9, kCooling = 1.2;
  for (double coldness = kCooling; coldness < kColdest; coldness *= kCooling) {
    worker.checkpoint();
    population.set_coldness(coldness);
    for (std::size_t column = 0; column < plan.variables.size(); ++column) {
      population.narrow(column, 1 / std::sqrt(kCooling));
    }
    population.sweep();
  }
}

}  // namespace pgmkit::inference::mixed
