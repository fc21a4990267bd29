#include "inference/approximate/weighting.hpp"

#include <algorithm>

#include "inference/approximate/tally.hpp"

namespace pgmkit::inference::approximate {
namespace {

// With fewer effective draws than this, the estimate of the error is itself unreliable.
constexpr double kMinEffective = 100;

Outcome diagnose(const Weights& weights) {
  if (weights.total() == 0) return Outcome::no_weight;
  const bool is_enough =
      weights.effective() >= std::clamp(weights.count() / 50, 9.0, kMinEffective);
  return is_enough ? Outcome::sound : Outcome::unconverged;
}

// Systematic resampling of an endless stream: the draws lie end to end, each as long as its
// weight, and are picked at even steps. Steps longer than most weights make repeats rare.
Outcome resample(const Part& part, const Table& table, std::size_t first, std::size_t count,
                 Random& random, Worker worker) {
  constexpr double kRunUp = 4;  // steps, after which the start of the stream is forgotten
  // Rules of thumb: the multiple of the expected draws at which we give up, the effective draws
  // that a trial needs, and the most draws that it may take.
  constexpr double kPatience = 20, kMinTrial = 20, kMaxTrials = 50'000;
  const bool is_even = part.is_exact();
  Weights trial =
      pilot(part, is_even ? 1 : std::clamp<std::size_t>(count, 256, 16'384), random, worker);
  while (!is_even && trial.effective() < kMinTrial) {
    if (trial.count() > kMaxTrials) return std::max(diagnose(trial), Outcome::unconverged);
    trial = pilot(part, 4 * static_cast<std::size_t>(trial.count()), random, worker);
  }
  const double step = is_even ? 1 : 3 * trial.squares() / trial.total();
  double ahead = is_even ? 0 : step * (kRunUp + random.uniform());
  const double expected =
      (static_cast<double>(count) * step + ahead) / trial.total() * trial.count();

  std::size_t done = 0, repeats = 0;
  const auto most = static_cast<std::size_t>(kPatience * expected);
  const auto block =
      std::clamp<std::size_t>(static_cast<std::size_t>(expected), is_even ? 1 : 128, kBlockDraws);
  stream(part, most, block, random, worker, [&](const Draws& draws) {
    for (std::size_t index = 0; index < draws.size() && done < count; ++index) {
      ahead -= trial.of(draws.log_weights[index]);
      for (bool again = false; ahead < 0 && done < count; ahead += step, ++done, again = true) {
        repeats += again;
        for (std::size_t position = 0; position < part.variables().size(); ++position) {
          table.set(part.variables()[position], first + done, draws.of(position)[index]);
        }
      }
    }
    return done < count;
  });
  return done == count && repeats <= 20 + count / 4 ? Outcome::sound : Outcome::unconverged;
}

std::vector<double> running_sums(std::span<const double> log_weights) {
  const double unit = std::ranges::max(log_weights);
  std::vector<double> sums;
  double total = 0;
  for (const double log_weight : log_weights) sums.push_back(total += std::exp(log_weight - unit));
  return sums;
}

}  // namespace

void stream(const Part& part, std::size_t most, std::size_t block, Random& random, Worker worker,
            const std::function<bool(const Draws&)>& use) {
  const std::uint64_t seed = random.next();
  const std::size_t blocks = (most - 1) / block + 1;
  std::vector<Draws> wave(worker.can_fork() && block == kBlockDraws ? worker.thread_count() : 1);
  for (std::size_t first = 0; first < blocks; first += wave.size()) {
    wave.resize(std::min(wave.size(), blocks - first));
    worker.forking_if(wave.size() > 1).for_each(wave.size(), [&](std::size_t item, Worker inner) {
      const std::size_t index = first + item;
      part.draw(std::min(block, most - index * block), Random(seed, index), wave[item], inner);
    });
    if (!std::ranges::all_of(wave, use)) return;
  }
}

double Weights::add(std::span<const double> log_weights) {
  const double earlier = log_unit_;
  for (const double log_weight : log_weights) log_unit_ = std::max(log_unit_, log_weight);
  const double shrinkage = of(earlier);
  total_ *= shrinkage;
  squares_ *= shrinkage * shrinkage;
  for (const double log_weight : log_weights) {
    const double weight = of(log_weight);
    total_ += weight;
    squares_ += weight * weight;
  }
  count_ += static_cast<double>(log_weights.size());
  return shrinkage;
}

Finding Weights::finding() const {
  return {diagnose(*this), log_mean(), std::max(0.0, 1 / effective() - 1 / count_), effective()};
}

Weights pilot(const Part& part, std::size_t count, Random& random, Worker worker) {
  Weights weights;
  stream(part, count, kBlockDraws, random, worker, [&](const Draws& draws) {
    weights.add(draws.log_weights);
    return true;
  });
  return weights;
}

Finding weigh(const Part& part, std::span<const Slot> slots, std::size_t samples, Random& random,
              Worker worker) {
  Tally tally(slots);
  stream(part, samples, kBlockDraws, random, worker, [&](const Draws& draws) {
    tally.add(draws);
    return true;
  });
  const Weights& weights = tally.weights();
  if (weights.total() == 0) return {Outcome::no_weight};
  tally.write();
  return weights.finding();
}

Finding weigh_all(const Draws& draws, std::span<const Slot> slots) {
  Tally tally(slots, false);
  tally.add(draws);
  const Weights& weights = tally.weights();
  if (weights.total() == 0) return {Outcome::impossible};
  tally.write();
  for (const Slot& slot : slots) std::ranges::fill(slot.errors, 0.0);
  return {Outcome::sound, weights.log_mean() + std::log(weights.count())};
}

Finding Part::sample(const Table& table, std::size_t first, std::size_t count, Random& random,
                     Worker worker) {
  if (const Outcome outcome = prepare(true, random, worker); outcome != Outcome::sound)
    return {outcome};
  return {resample(*this, table, first, count, random, worker), 0, 0, independent_draws()};
}

std::vector<std::size_t> pick(std::span<const double> log_weights, std::size_t count,
                              Random& random) {
  const std::vector<double> sums = running_sums(log_weights);
  std::vector<std::size_t> picks(count);
  for (std::size_t& index : picks) {
    const double wanted = (1 - random.uniform()) * sums.back();
    index = static_cast<std::size_t>(std::ranges::lower_bound(sums, wanted) - sums.begin());
  }
  return picks;
}

std::vector<std::size_t> pick_evenly(std::span<const double> log_weights, std::size_t count,
                                     Random& random) {
  const std::vector<double> sums = running_sums(log_weights);
  const double shift = 1 - random.uniform();
  std::vector<std::size_t> picks;
  for (std::size_t index = 0; picks.size() < count; picks.push_back(index)) {
    const double share = (static_cast<double>(picks.size()) + shift) / static_cast<double>(count);
    while (sums[index] < share * sums.back()) ++index;
  }
  return picks;
}

}  // namespace pgmkit::inference::approximate
