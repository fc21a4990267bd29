#include "inference/mixed/sampling.hpp"

#include <algorithm>

#include "inference/approximate/tally.hpp"
#include "inference/mixed/absorption.hpp"
#include "inference/mixed/replicates.hpp"
#include "inference/mixed/sequential_monte_carlo.hpp"

namespace pgmkit::inference::mixed {
namespace {

using approximate::kBlockDraws;
using approximate::Weights;

constexpr std::size_t kMinParticles = 64;  // fewer would not survive resampling
// Plain draws go on until they are worth this share of the samples asked for, or until they are so
// many times as many, which is about the cost of sequential Monte Carlo.
constexpr double kWorth = 0.3, kMaxSurplus = 30;

class SampledPart final : public Part {
 public:
  SampledPart(ParticlePlan plan, bool always_moves)
      : plan_(std::move(plan)), always_moves_(always_moves) {}

  const NodeSet& variables() const override { return plan_.variables; }
  bool is_exact() const override { return plan_.core_terms == 0; }

  Outcome prepare(bool, Random& random, Worker worker) override {
    Draws draws;
    if (try_plain_draws(kMinParticles, random, draws).total() > 0) return Outcome::sound;
    const bool is_found =
        find_weight(random, worker) || run(kBlockDraws, random, worker).total() > 0;
    return is_found ? Outcome::sound : Outcome::no_weight;
  }

  void draw(std::size_t count, Random random, Draws& draws, Worker worker) const override {
    Population population(plan_, count, random);
    if (sweeps_ == 0) {
      draws.log_weights = population.draw_core(adaptation_);
    } else {
      anneal(plan_, sharp_.terms, sweeps_, population, draws, worker);
      for (std::size_t sweep = 0; sweep < last_sweeps_; ++sweep) population.sweep();
    }
    population.draw_barren();
    population.particles.copy_to(draws);
  }

  Finding estimate(std::span<const Slot> slots, std::size_t samples, Random& random,
                   Worker worker) override {
    if (const auto found = weigh_plainly(slots, samples, random, worker)) return *found;
    last_sweeps_ = always_moves_;
    const Finding found = weigh_annealed(slots, samples, random, worker);
    if (found.outcome != Outcome::no_weight || !find_weight(random, worker)) return found;
    // Annealing is no help against the zeros of tables.
    Finding plain =
        approximate::weigh(*this, slots, std::max(samples, kLastResortDraws), random, worker);
    plain.methods = approximate::kWeighting;
    return plain;
  }

  // Each batch of rows is resampled from a pool of its own, which is worth more than it.
  Finding sample(const Table& table, std::size_t first, std::size_t count, Random& random,
                 Worker worker) override {
    constexpr std::size_t kBatch = 256, kMinWorth = 32;
    if (is_exact()) return Part::sample(table, first, count, random, worker);
    const double worth = static_cast<double>(std::max(kMinWorth, 3 * std::min(count, kBatch)));
    const std::size_t size = std::min(kBlockDraws, 2 * static_cast<std::size_t>(worth));
    Draws draws;
    if (!passes_pilot(size, worth * static_cast<double>((count - 1) / kBatch + 1), random, draws,
                      worker) &&
        (std::ranges::max(draws.log_weights) > kNever || !sharp_.terms.empty() ||
         !find_weight(random, worker))) {
      sweeps_ = 2, last_sweeps_ = 3;
    }
    const std::uint64_t seed = random.next();
    std::vector<Outcome> outcomes((count - 1) / kBatch + 1);
    worker.for_each(outcomes.size(), [&](std::size_t batch, Worker inner) {
      Random own(seed, batch);
      const std::size_t done = batch * kBatch;
      outcomes[batch] = fill_from_pool(table, first + done, std::min(kBatch, count - done), size,
                                       worth, own, inner.forking_if(false));
    });
    return {.outcome = std::ranges::max(outcomes),
            .methods = sweeps_ ? approximate::kSequentialMonteCarlo : approximate::kWeighting};
  }

  std::vector<double> mode(Random& random, Worker worker) override {
    constexpr std::size_t kParticles = 512, kAttempts = 200;
    Draws draws;
    try_plain_draws(kParticles, random, draws);
    for (std::size_t attempt = 0; attempt < kAttempts; ++attempt) {
      Population population(plan_, kParticles, Random(random.next()));
      anneal(plan_, sharp_.terms, 2, population, draws, worker);
      if (std::ranges::max(draws.log_weights) == kNever) continue;
      population.resample(draws.log_weights);
      freeze(plan_, population, worker);
      const Reals logs = population.log_densities();
      const auto best = static_cast<std::size_t>(std::ranges::max_element(logs) - logs.begin());
      Reals values;
      for (std::size_t column = 0; column < variables().size(); ++column) {
        values.push_back(population.particles.get(column, best));
      }
      return values;
    }
    return {};
  }

 private:
  static constexpr std::size_t kLastResortDraws = 100'000, kLargePilot = 256;

  Weights try_plain_draws(std::size_t count, Random& random, Draws& draws) {
    Population population(plan_, count, Random(random.next()));
    draws.log_weights = pilot_.log_weights = population.draw_core(adaptation_, &pilot_.drawn);
    sharp_ = find_sharp_terms(plan_, population);
    population.draw_barren();
    population.particles.copy_to(draws);
    Weights weights;
    weights.add(draws.log_weights);
    return weights;
  }

  // Draws a pilot, and says whether importance sampling will do, for a `goal` of effective draws. A
  // small pilot that fails gets a second chance. That also keeps tempering from losing a needle
  // that it happened to hit, and so did not call sharp.
  bool passes_pilot(std::size_t count, double goal, Random& random, Draws& draws, Worker worker) {
    constexpr double kMinEffective = 2.5;  // below this, the pilot says nothing of the evenness
    Weights pilot = try_plain_draws(count, random, draws);
    const bool may_weigh = !always_moves_ || is_exact();
    // Adapted draws would be still less likely to hit a peak that the pilot missed.
    if (may_weigh && count >= kLargePilot && sharp_.terms.empty() && pilot.total() > 0)
      pilot = adapt(pilot, goal, random, draws, worker);
    const bool may_hit_peaks = may_weigh && surplus_for_peaks() <= kMaxSurplus;
    if (may_hit_peaks &&
        pilot.effective() >= std::max(kMinEffective, pilot.count() * kWorth / kMaxSurplus)) {
      return true;
    }
    return count < kLargePilot && (may_hit_peaks || sharp_.terms.empty()) &&
           passes_pilot(kLargePilot, goal, random, draws, worker);
  }

  // Fits the proposal to one pilot after another, while that may save more draws than it takes.
  Weights adapt(Weights weights, double goal, Random& random, Draws& draws, Worker worker) {
    // Rules of thumb, which trade the pilots against the draws that they save.
    constexpr double kEvenEnough = 0.2, kPilotsWorthSaving = 3, kMinRounds = 6, kMaxRounds = 20;
    const auto is_worth_a_round = [&] {
      return weights.evenness() < kEvenEnough && goal > kPilotsWorthSaving * weights.effective();
    };
    if (!is_worth_a_round()) return weights;
    const Pilot plain = pilot_;
    const double rounds = std::clamp(4 * goal / weights.count(), kMinRounds, kMaxRounds);
    const double plain_effective = weights.effective();
    for (int round = 0; round < rounds && is_worth_a_round() && weights.total() > 0; ++round) {
      worker.checkpoint();
      adaptation_ = adapted(plan_, adaptation_, pilot_, plain);
      const double before = weights.effective();
      weights = try_plain_draws(draws.size(), random, draws);
      // A pilot with many effective draws has been fitted as well as it can be.
      if (before > weights.count() / 20 && weights.effective() < 1.3 * before) break;
    }
    if (weights.effective() >= plain_effective) return weights;
    adaptation_.clear();
    return try_plain_draws(draws.size(), random, draws);
  }

  // With so many times more draws, the highest peak is hit as often as one that is not sharp.
  double surplus_for_peaks() const { return std::max(1.0, sharp_.height / kHighPeak); }

  // Goes back to plain draws, and looks among many for one with weight.
  bool find_weight(Random& random, Worker worker) {
    bool is_found = false;
    sweeps_ = 0;
    adaptation_.clear();
    approximate::stream(*this, kLastResortDraws, kBlockDraws, random, worker,
                        [&](const Draws& draws) {
                          return !(is_found = std::ranges::max(draws.log_weights) > kNever);
                        });
    return is_found;
  }

  Weights run(std::size_t count, Random& random, Worker worker) {
    sweeps_ = 1;
    return approximate::pilot(*this, count, random, worker);
  }

  std::optional<Finding> weigh_plainly(std::span<const Slot> slots, std::size_t samples,
                                       Random& random, Worker worker) {
    const std::size_t block = std::clamp(samples, kMinParticles / 2, kBlockDraws);
    Draws pilot;
    const double wanted = static_cast<double>(std::max(samples, block));
    if (!passes_pilot(block, kWorth * wanted, random, pilot, worker)) return std::nullopt;
    approximate::Tally tally(slots);
    const double least = surplus_for_peaks() * wanted, most = kMaxSurplus * wanted;
    const auto wants_more = [&](const Draws& draws) {
      tally.add(draws);
      const Weights& weights = tally.weights();
      const bool is_hopeless = weights.count() > std::max<double>(most / 16, kBlockDraws) &&
                               weights.evenness() * most < kWorth * wanted / 2;
      return !is_hopeless && (weights.count() < least || weights.effective() < kWorth * wanted);
    };
    if (wants_more(pilot)) {
      approximate::stream(*this, static_cast<std::size_t>(most), block, random, worker, wants_more);
    }
    Finding found = tally.weights().finding();
    if (found.outcome != Outcome::sound || found.effective_samples < kWorth * wanted / 2)
      return std::nullopt;
    tally.write();
    found.methods = approximate::kWeighting;
    return found;
  }

  // Independent runs show the error. If they disagree, they are made again with more particles and
  // moves.
  Finding weigh_annealed(std::span<const Slot> slots, std::size_t samples, Random& random,
                         Worker worker) {
    constexpr std::size_t kMinRuns = 8, kMaxSweeps = 8;
    std::size_t size = std::clamp(samples / kMinRuns, kMinParticles, kBlockDraws);
    std::size_t runs = (samples - 1) / size + 1;
    if (runs > 2) runs = std::max(runs, kMinRuns);
    for (sweeps_ = runs > 2 ? 2 : 1;; sweeps_ *= 2, size = std::min(4 * size, kBlockDraws)) {
      Replicates replicates(slots);
      approximate::stream(*this, runs * size, size, random, worker, [&](const Draws& draws) {
        replicates.add(draws);
        return true;
      });
      const Finding found = replicates.write();
      if (found.outcome != Outcome::unconverged || sweeps_ == kMaxSweeps) return found;
    }
  }

  Outcome fill_from_pool(const Table& table, std::size_t first, std::size_t count, std::size_t size,
                         double worth, Random& random, Worker worker) const {
    constexpr double kMinWorth = 0.1;  // of that wanted, once the draws have run out
    std::vector<Draws> pool;
    Reals log_weights;
    Weights weights;
    const std::size_t most = sweeps_ ? 16 * size : 4 * kLastResortDraws;
    const double least = sweeps_ ? 0 : surplus_for_peaks() * static_cast<double>(size);
    approximate::stream(*this, most, size, random, worker, [&](const Draws& draws) {
      weights.add(draws.log_weights);
      if (draws.size() < size) return false;
      pool.push_back(draws);
      log_weights.insert(log_weights.end(), draws.log_weights.begin(), draws.log_weights.end());
      return weights.effective() < worth || weights.count() < least;
    });
    if (weights.total() == 0) return Outcome::no_weight;
    std::vector<std::size_t> picks = approximate::pick_evenly(log_weights, count, random);
    random.shuffle(picks);
    for (std::size_t position = 0; position < variables().size(); ++position) {
      for (std::size_t row = 0; row < count; ++row) {
        const double value = pool[picks[row] / size].of(position)[picks[row] % size];
        table.set(variables()[position], first + row, value);
      }
    }
    return weights.effective() >= kMinWorth * worth ? Outcome::sound : Outcome::unconverged;
  }

  const ParticlePlan plan_;
  const bool always_moves_;
  SharpTerms sharp_;
  Adaptation adaptation_;
  Pilot pilot_;                  // the latest
  std::size_t sweeps_ = 0;       // at each step of annealing; zero for plain draws
  std::size_t last_sweeps_ = 0;  // after it, which set apart the copies that resampling made
};

}  // namespace

std::unique_ptr<Part> sampled_part(ParticlePlan plan, bool always_moves) {
  absorb_evidence(plan);
  return std::make_unique<SampledPart>(std::move(plan), always_moves);
}

}  // namespace pgmkit::inference::mixed
