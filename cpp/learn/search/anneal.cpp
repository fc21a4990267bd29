// Simulated annealing (Kirkpatrick, Gelatt & Vecchi 1983) with Metropolis moves on single arcs.
#include <algorithm>
#include <cmath>

#include "learn/search/hill_climb.hpp"
#include "learn/search/searches.hpp"

namespace pgmkit::learn::search {
namespace {

// The default schedule. These are rules of thumb.
constexpr std::uint64_t kStages = 100;
constexpr std::uint64_t kStepsPerNode = 1000;
constexpr double kLastTemperatureShare = 0.05;
constexpr double kFirstAcceptance = 0.3, kMinAcceptance = 0.1, kAcceptanceRange = 0.5;
constexpr std::size_t kCalibrationDraws = 4000;

// Beyond the largest family of the start. With one, small tables ended on lower scores.
constexpr std::size_t kSpareParents = 2;

// No uniform draw but zero is below 2^-53, which is about exp(-37).
constexpr double kMinLogChance = -37;

// Restarts vary the temperature, since no one level suits every local optimum.
double default_acceptance_rate(std::uint64_t run, Random& random) {
  return run == 0 ? kFirstAcceptance : kMinAcceptance + kAcceptanceRange * random.uniform();
}

// The temperature at which this share of the losing proposals would be accepted.
double temperature_for(double acceptance_rate, const ArcState& state, Random& random) {
  std::vector<double> losses;
  for (std::size_t draw = 0; draw < kCalibrationDraws; ++draw) {
    const auto move = state.propose(random);
    if (move && move->gain < -state.tolerance()) losses.push_back(-move->gain);
  }
  if (losses.empty()) return 1;
  const auto [least, most] = std::ranges::minmax(losses);
  double cold = least / -std::log(acceptance_rate), hot = most / -std::log(acceptance_rate);
  while (hot > 1.01 * cold) {
    const double middle = std::sqrt(cold) * std::sqrt(hot);
    double accepted = 0;
    for (const double loss : losses) accepted += std::exp(-loss / middle);
    (accepted < acceptance_rate * static_cast<double>(losses.size()) ? cold : hot) = middle;
  }
  return hot;
}

// Cools geometrically, and adds a point to the trace after each stage.
void cool(ArcState& state, double first_temperature, std::uint64_t steps, Random& random,
          const Search& search, bool is_only_run) {
  RunRecord& run = search.incumbent.current_run();
  run.temperature = first_temperature;
  const double last_temperature = first_temperature * kLastTemperatureShare;
  const std::uint64_t stages = std::min(kStages, steps);
  // Under a score that barely penalises large families, a hot graph would fill up with them.
  std::size_t max_parents = 0;
  for (const auto& parents : state.graph())
    max_parents = std::max(max_parents, parents.size() + kSpareParents);
  const auto is_crowding = [&](const ArcMove& move) {
    return move.kind == ArcMove::Kind::add && state.graph()[move.child].size() >= max_parents;
  };
  std::uint64_t proposed = 0, accepted = 0;
  for (std::uint64_t stage = 0; stage < stages; ++stage) {
    const double share = static_cast<double>(stage) / static_cast<double>(stages);
    const double temperature =
        first_temperature * std::pow(last_temperature / first_temperature, share);
    if (is_only_run) search.incumbent.share_done = share;
    for (std::uint64_t left = (steps - run.steps) / (stages - stage); left > 0; --left) {
      if (++run.steps % 256 == 0) search.worker.checkpoint();
      const auto move = state.propose(random);
      if (!move || (move->gain < 0 && is_crowding(*move))) continue;
      ++proposed;
      if (move->gain >= 0 || (move->gain > kMinLogChance * temperature &&
                              random.uniform() < std::exp(move->gain / temperature))) {
        state.apply(*move, search.worker);
        ++accepted;
        if (move->gain > state.tolerance()) search.incumbent.offer(state.families());
      }
      run.acceptance_rate = static_cast<double>(accepted) / static_cast<double>(proposed);
    }
    search.incumbent.trace(state.families());
  }
}

}  // namespace

void run(const Search& search, const AnnealOptions& options) {
  Incumbent& incumbent = search.incumbent;
  score::FamilyCache cache(search.objective, score::FamilyCache::Detail::everything,
                           incumbent.tolerance(), search.cache_bytes, search.worker);
  const std::uint64_t nodes = search.objective.node_count();
  const std::uint64_t steps = options.max_steps.value_or(kStepsPerNode * nodes);
  Random random(search.seed);
  for_each_run(search, options.restarts, 0, [&](std::uint64_t index) {
    ArcState state(cache, incumbent.best_graph(), search.worker);
    incumbent.begin_run(state.families());
    hill_climb(state, incumbent, search.worker);
    incumbent.current_run().steps = 0;  // here, steps are proposals
    const double rate = options.acceptance_rate.value_or(default_acceptance_rate(index, random));
    const double temperature =
        options.temperature ? *options.temperature : temperature_for(rate, state, random);
    cool(state, temperature, steps, random, search,
         !search.has_time_limit && options.restarts.value_or(0) == 0);
    hill_climb(state, incumbent, search.worker);
    incumbent.current_run().steps = steps;
  });
  ArcState best(cache, incumbent.best_graph(), search.worker);
  hill_climb(best, incumbent, search.worker);
  incumbent.current_run().steps = steps;
}

}  // namespace pgmkit::learn::search
