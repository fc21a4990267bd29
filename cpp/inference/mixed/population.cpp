#include "inference/mixed/population.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <numeric>

#include "inference/approximate/weighting.hpp"
#include "math/multinomial.hpp"
#include "math/normal.hpp"

namespace pgmkit::inference::mixed {

Population::Population(const ParticlePlan& plan, std::size_t count, Random random)
    : particles(plan, count),
      plan_(plan),
      random_(random),
      stages_(plan.core_terms),
      logs_(plan.core_terms),
      lifts_(plan.core_terms),
      finest_(plan.variables.size(), 1.0) {
  const auto is_label = [&](const Term& term) {
    return plan.is_unknown(term.column()) && plan.states[term.column()] > 0;
  };
  const auto labels = std::ranges::count_if(std::span(plan.terms).first(plan.core_terms), is_label);
  defence_ = 0.3 / static_cast<double>(1 + labels);
}

// Each is uniform, but together they cover the first few variables evenly: a Kronecker lattice with
// a random shift (Cranley & Patterson 1976). The steps are quadratic irrationals.
Reals Population::stratified_levels() {
  constexpr std::array kSteps{0.0, 0.6180339887498949, 0.41421356237309515, 0.3027756377319946};
  Reals levels(particles.size());
  const std::size_t dimension = plan_.is_stratified ? dimensions_++ : kSteps.size();
  const double step = dimension == 0 ? 1 / static_cast<double>(levels.size())
                                     : kSteps[std::min(dimension, kSteps.size() - 1)];
  double next = random_.uniform();
  for (double& level : levels) {
    level = std::max(dimension < kSteps.size() ? next : random_.uniform(), 0x1p-60);
    next += step;
    next -= next >= 1;
  }
  return levels;
}

Reals Population::draw_in_range(const Term& term) {
  Reals levels = stratified_levels();
  Reals low(levels.size()), high(levels.size()), logs(levels.size());
  particles.find_scores(term, *term.range, low.data(), high.data());
  for (std::size_t index = 0; index < levels.size(); ++index) {
    logs[index] = math::normal_log_mass(low[index], high[index]);
    levels[index] = logs[index] > kNever
                        ? math::truncated_normal_quantile(low[index], high[index], levels[index])
                        : 0;
  }
  particles.place_at_scores(term, levels.data());
  for (double& value : particles.numbers(term.column())) value = term.range->nearest(value);
  return logs;
}

Reals Population::draw_state(std::size_t index_of_term, bool is_weighed) {
  const Term& term = plan_.terms[index_of_term];
  const std::size_t column = term.column(), count = particles.size(), states = plan_.states[column];
  const double defence = index_of_term < plan_.core_terms ? defence_ : 0;
  const auto is_unknown = [&](std::size_t parent) { return plan_.is_unknown(parent); };
  if (states > count || std::ranges::any_of(term.parents(), is_unknown)) {
    particles.draw(term, Random(random_.next()));
    for (std::size_t index = 0; index < count && defence > 0; ++index) {
      if (random_.uniform() >= defence) continue;
      particles.set(column, index, static_cast<double>(random_.below(states)));
    }
    if (!is_weighed) return {};
    Logs both = evaluate(index_of_term);
    std::ranges::transform(both.end, both.start, both.end.begin(), std::minus{});
    return both.end;
  }
  // All particles share one distribution, so the node is asked once for each state.
  Reals by_state(states), sums(states), logs = stratified_levels();
  particles.resize(states);
  for (std::size_t state = 0; state < states; ++state)
    particles.set(column, state, static_cast<double>(state));
  particles.add_own_logs(term, by_state.data());
  particles.resize(count);
  for (std::size_t state = 0; state < states; ++state) {
    const double own = or_never(by_state[state]);
    sums[state] = (1 - defence) * std::exp(own) + defence / static_cast<double>(states);
    by_state[state] = own - std::log(sums[state]);
    if (!term.log_likelihoods.empty()) by_state[state] += term.log_likelihoods[state];
  }
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  for (std::size_t index = 0; index < count; ++index) {
    const auto found = std::lower_bound(sums.begin(), sums.end() - 1, logs[index] * sums.back());
    const auto state = static_cast<std::size_t>(found - sums.begin());
    particles.set(column, index, static_cast<double>(state));
    logs[index] = by_state[state];
  }
  return logs;
}

Reals Population::draw_fitted_state(std::size_t term, const FittedComponent& fitted) {
  const std::size_t column = plan_.terms[term].column();
  const Reals levels = stratified_levels();
  draw_state(term, false);
  for (std::size_t index = 0; index < levels.size(); ++index) {
    if (levels[index] >= fitted.share) continue;
    particles.set(column, index, math::pick(fitted.chances, levels[index] / fitted.share));
  }
  Logs both = evaluate(term);
  for (std::size_t index = 0; index < levels.size(); ++index) {
    const double chance = fitted.chances[static_cast<std::size_t>(particles.get(column, index))];
    both.end[index] -= std::log(std::lerp(std::exp(both.start[index]), chance, fitted.share));
  }
  return both.end;
}

void Population::activate(std::size_t term) {
  const std::size_t column = plan_.terms[term].column();
  if (std::exchange(stages_[term].is_active, true) || !plan_.is_unknown(column)) return;
  plan_.states[column] == 0 ? draw_number(plan_.terms[term]) : void(draw_state(term, false));
}

Reals Population::draw_core(const Adaptation& adaptation, std::vector<Reals>* drawn) {
  Reals log_weights(particles.size());
  const auto add = [&](const Reals& terms) {
    for (std::size_t index = 0; index < terms.size(); ++index) log_weights[index] += terms[index];
  };
  if (drawn) drawn->assign(plan_.core_terms, {});
  for (std::size_t term = 0; term < plan_.core_terms; ++term) {
    const Term& own = plan_.terms[term];
    const bool is_fitted = !adaptation.empty() && adaptation[term].share > 0;
    if (!plan_.is_unknown(own.column())) {
      add(logs(term).end);
    } else if (plan_.states[own.column()] > 0) {
      add(is_fitted ? draw_fitted_state(term, adaptation[term]) : draw_state(term, true));
      if (drawn) (*drawn)[term] = particles.values(own.column());
    } else if (own.range) {
      add(draw_in_range(own));
    } else {
      Reals levels = stratified_levels();
      for (std::size_t index = 0; is_fitted && index < levels.size(); ++index)
        log_weights[index] += adaptation[term].shift(levels[index]);
      particles.place_at_levels(own, levels.data());
      if (drawn) (*drawn)[term] = std::move(levels);
    }
  }
  std::ranges::transform(log_weights, log_weights.begin(), or_never);
  return log_weights;
}

void Population::draw_barren() {
  for (std::size_t term = plan_.core_terms; term < plan_.terms.size(); ++term) {
    const bool is_number = plan_.states[plan_.terms[term].column()] == 0;
    is_number ? draw_number(plan_.terms[term]) : void(draw_state(term, false));
  }
}

Range Population::allowed(std::size_t term) const {
  const Range range = plan_.terms[term].range.value_or(Range{});
  return {range.low - stages_[term].slack, range.high + stages_[term].slack};
}

Reals Population::logs_with_slack(std::size_t index_of_term, double slack) {
  const Term& term = plan_.terms[index_of_term];
  const std::span<const double> values = particles.numbers(term.column());
  Reals found(values.size());
  if (term.range) {
    for (std::size_t index = 0; index < values.size(); ++index) {
      const double distance = std::abs(term.range->nearest(values[index]) - values[index]);
      found[index] = distance <= slack ? 0 : kNever;
    }
  } else if (slack == 0) {
    particles.add_logs(term, found.data());
  } else if (!std::isinf(slack)) {
    Reals high(values.size());
    particles.find_scores(term, {values[0] - slack, values[0] + slack}, found.data(), high.data());
    std::ranges::transform(found, high, found.begin(), math::normal_log_mass);
  }
  std::ranges::transform(found, found.begin(), or_never);
  return found;
}

void Population::set_slack(std::size_t term, double slack, Reals found) {
  stages_[term].slack = slack;
  if (!plan_.terms[term].range) logs_[term] = {found, found};
}

// A range is no part of these: the moves keep to it.
Population::Logs Population::evaluate(std::size_t index_of_term) {
  const Term& term = plan_.terms[index_of_term];
  const std::size_t column = term.column(), count = particles.size();
  const double slack = stages_[index_of_term].slack;
  if (!plan_.is_unknown(column) && !std::isinf(slack)) {
    const Reals both = logs_with_slack(index_of_term, slack);
    return {both, both};
  }
  Logs found{Reals(count), Reals(count)};
  particles.add_own_logs(term, found.end.data());
  std::ranges::transform(found.end, found.end.begin(), or_never);
  if (plan_.is_unknown_number(column)) found.start = found.end;
  if (!plan_.is_unknown(column) || plan_.states[column] == 0) return found;
  const Reals& lifts = lifts_[index_of_term];
  const double uniform = defence_ / plan_.states[column];
  // Particles share a few cells of a table or tree, so the last results are worth remembering.
  std::array<std::pair<double, double>, 64> recent;
  recent.fill({kNever, std::log(uniform)});
  for (std::size_t index = 0; index < count; ++index) {
    const double own = found.end[index];
    auto& [end, start] = recent[scramble(std::bit_cast<std::uint64_t>(own)) % recent.size()];
    if (end != own) start = std::log((1 - defence_) * std::exp(end = own) + uniform);
    const auto state = static_cast<std::size_t>(particles.get(column, index));
    found.start[index] = start + (lifts.empty() ? 0 : lifts[state]);
    if (!term.log_likelihoods.empty()) found.end[index] += term.log_likelihoods[state];
  }
  return found;
}

const Population::Logs& Population::logs(std::size_t term) {
  if (logs_[term].end.empty()) logs_[term] = evaluate(term);
  return logs_[term];
}

Reals Population::log_densities() const {
  Reals totals(particles.size());
  for (const Term& term : plan_.terms) particles.add_logs(term, totals.data());
  std::ranges::transform(totals, totals.begin(), or_never);
  return totals;
}

void Population::lift_rare_states(Reals& log_weights) {
  constexpr double kMaxLift = 10;  // at one step, so that a hopeless state still dies out
  for (std::size_t term = 0; term < plan_.core_terms; ++term) {
    const std::size_t column = plan_.terms[term].column(), states = plan_.states[column];
    if (!stages_[term].is_active || !plan_.is_unknown(column) || states == 0) continue;
    approximate::Weights weights;
    weights.add(log_weights);
    const auto state_of = [&](std::size_t at) {
      return static_cast<std::size_t>(particles.get(column, at));
    };
    Reals rises(states);
    for (std::size_t at = 0; at < log_weights.size(); ++at)
      rises[state_of(at)] += weights.of(log_weights[at]);
    const double least = 2 * defence_ * weights.total() / static_cast<double>(states);
    lifts_[term].resize(states);
    for (std::size_t state = 0; state < states; ++state) {
      rises[state] =
          rises[state] > 0 ? std::log(std::clamp(least / rises[state], 1.0, kMaxLift)) : 0;
      lifts_[term][state] += rises[state];
    }
    for (std::size_t at = 0; at < log_weights.size(); ++at) {
      log_weights[at] += rises[state_of(at)];
      if (!logs_[term].start.empty()) logs_[term].start[at] += rises[state_of(at)];
    }
  }
}

void Population::resample(const Reals& log_weights) {
  const auto picks = approximate::pick_evenly(log_weights, particles.size(), random_);
  const auto gather = [&](Reals& values) {
    const Reals earlier = values;
    for (std::size_t index = 0; index < values.size(); ++index)
      values[index] = earlier[picks[index]];
  };
  for (std::size_t term = 0; term < plan_.core_terms; ++term) {
    gather(logs_[term].start);
    gather(logs_[term].end);
    const std::size_t column = plan_.terms[term].column();
    if (!stages_[term].is_active || !plan_.is_unknown(column)) continue;
    const Reals earlier = particles.values(column);
    for (std::size_t index = 0; index < picks.size(); ++index)
      particles.set(column, index, earlier[picks[index]]);
  }
}

}  // namespace pgmkit::inference::mixed
