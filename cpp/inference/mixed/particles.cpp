#include "inference/mixed/particles.hpp"

#include <algorithm>

namespace pgmkit::inference::mixed {

std::size_t ParticlePlan::unknown_numbers() const {
  return static_cast<std::size_t>(std::ranges::count(std::span(states).first(variables.size()), 0));
}

bool ParticlePlan::measures_number(const Term& term) const {
  return !is_unknown(term.column()) && states[term.column()] == 0 &&
         std::ranges::any_of(term.parents(), [&](std::size_t at) { return is_unknown_number(at); });
}

double ParticlePlan::assignments() const {
  double count = 1;
  for (const std::uint32_t size : std::span(states).first(variables.size())) {
    count *= std::max(size, 1U);
  }
  return count;
}

Particles::Particles(const ParticlePlan& plan, std::size_t room)
    : plan_(plan),
      room_(room),
      size_(room),
      storage_(room * plan.states.size()),
      groups_(plan.group == model::kNewGroup ? 0 : room, plan.group),
      table_{plan.states, std::vector<void*>(plan.states.size())},
      rows_{std::vector<count::Column>(plan.states.size()),
            groups_.empty() ? nullptr : groups_.data()} {
  for (std::size_t column = 0; column < plan.states.size(); ++column) {
    table_.columns[column] = &storage_[column * room];
    rows_.columns[column] = {table_.columns[column], plan.states[column]};
  }
  for (std::size_t index = 0; index < plan.known.size(); ++index) {
    table_.fill(plan.variables.size() + index, 0, room, plan.known[index]);
  }
}

Reals Particles::values(std::size_t column) const {
  Reals found(size_);
  for (std::size_t index = 0; index < size_; ++index) found[index] = get(column, index);
  return found;
}

void Particles::assign(std::size_t index, std::size_t assignment) {
  plan_.decode(assignment, [&](std::size_t column, double state) { set(column, index, state); });
}

void Particles::copy_to(Draws& draws, std::size_t first) const {
  draws.values.resize(draws.size() * plan_.variables.size());
  for (std::size_t column = 0; column < plan_.variables.size(); ++column) {
    double* const values = &draws.values[column * draws.size() + first];
    for (std::size_t index = 0; index < size_; ++index) values[index] = get(column, index);
  }
}

void Particles::add_own_logs(const Term& term, double* totals) const {
  term.distribution->add_log_probabilities(rows_, term.family, {0, size_}, totals);
}

void Particles::add_logs(const Term& term, double* totals) const {
  add_own_logs(term, totals);
  for (std::size_t index = 0; index < size_ && !term.log_likelihoods.empty(); ++index) {
    totals[index] += term.log_likelihoods[static_cast<std::size_t>(get(term.column(), index))];
  }
}

void Particles::draw(const Term& term, Random random) {
  term.distribution->draw(rows_, term.family, {0, size_}, random, table_.columns[term.column()]);
}

void Particles::place_at_levels(const Term& term, const double* levels) {
  term.distribution->quantile(rows_, term.family, {0, size_}, levels,
                              numbers(term.column()).data());
}

void Particles::place_at_scores(const Term& term, const double* scores) {
  term.distribution->at_normal_scores(rows_, term.family, {0, size_}, scores,
                                      numbers(term.column()).data());
}

void Particles::find_levels(const Term& term, count::RowBlock block, double* below,
                            double* through) const {
  term.distribution->cdf(rows_, term.family, block, below, through);
}

void Particles::find_scores(const Term& term, double* below, double* through) const {
  term.distribution->normal_scores(rows_, term.family, {0, size_}, below, through);
}

void Particles::find_scores(const Term& term, Range range, double* low, double* high) {
  const std::span<double> own = numbers(term.column());
  const Reals kept(own.begin(), own.end());
  Reals unused(size_);
  const auto find_at = [&](double end, double* wanted, double* below, double* through) {
    std::ranges::fill(own, end);
    std::isinf(end) ? void(std::ranges::copy(own, wanted)) : find_scores(term, below, through);
  };
  find_at(range.low, low, low, unused.data());
  find_at(range.high, high, unused.data(), high);
  std::ranges::copy(kept, own.begin());
}

std::optional<model::Moments> Particles::moments(const Term& term) const {
  return term.distribution->moments(rows_, term.family, 0);
}

void Particles::find_moments(const Term& term, model::Moments* moments) const {
  term.normal->find_moments(rows_, term.family, {0, size_}, moments);
}

}  // namespace pgmkit::inference::mixed
