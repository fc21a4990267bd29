// The Metropolis moves of a `Population`.
//
// A number moves on the scale of its normal score given its parents, from a random place within
// any point mass. That is right for a density, for masses and for any mixture of the two.
#include <algorithm>

#include "inference/mixed/population.hpp"
#include "math/normal.hpp"

namespace pgmkit::inference::mixed {

// A variable that moves alone leaves its children where they are, which suits those that evidence
// holds fast. In the joint move they keep their scores, which suits those that copy their parents.
void Population::sweep() {
  std::vector<std::size_t> numbers, labels;
  for (std::size_t term = 0; term < plan_.core_terms; ++term) {
    const std::size_t column = plan_.terms[term].column();
    if (!stages_[term].is_active || !plan_.is_unknown(column)) continue;
    plan_.states[column] == 0 ? move_number(term) : move_state(term);
    (plan_.states[column] == 0 ? numbers : labels).push_back(term);
  }
  if (!numbers.empty() && numbers.size() + labels.size() > 1) move_together(numbers, labels);
}

Reals Population::scores_of(const Term& term) {
  Reals scores(particles.size()), through(particles.size());
  particles.find_scores(term, scores.data(), through.data());
  for (std::size_t index = 0; index < scores.size(); ++index) {
    if (!(scores[index] < through[index])) continue;
    scores[index] =
        math::truncated_normal_quantile(scores[index], through[index], random_.uniform());
  }
  return scores;
}

// The steps are of many sizes, as particles may be on peaks of very different widths.
void Population::move_number(std::size_t term) {
  constexpr double kLongestStep = 3, kMinAccepted = 0.2;
  double& finest = finest_[plan_.terms[term].column()];
  Offer offer{term, scores_of(plan_.terms[term]), {}};
  const double log_finest = std::log(finest);
  for (const double score : offer.from) {
    const double reach = kLongestStep * std::exp(log_finest * std::sqrt(random_.uniform()));
    offer.to.push_back(score + reach * (2 * random_.uniform() - 1));
  }
  if (decide({&offer, 1}) < kMinAccepted) finest = std::max(finest / 3, 1e-15);
}

void Population::move_state(std::size_t term) {
  Offer offer{term, {}, particles.values(plan_.terms[term].column())};
  const std::size_t states = plan_.states[plan_.terms[term].column()];
  for (double& state : offer.to) state = static_cast<double>(random_.below(states));
  decide({&offer, 1});
}

// The scores step by part of the difference between two other particles (ter Braak 2006), which
// follows the size and shape of the distribution. Some particles change a state instead.
void Population::move_together(const std::vector<std::size_t>& numbers,
                               const std::vector<std::size_t>& labels) {
  const std::size_t count = particles.size();
  std::vector<Offer> offers;
  double finest = 1;
  for (const std::size_t term : numbers) {
    const Reals scores = scores_of(plan_.terms[term]);
    offers.push_back({term, scores, scores});
    finest = std::min(finest, finest_[plan_.terms[term].column()]);
  }
  if (!labels.empty()) {
    const std::size_t term = labels[random_.below(labels.size())];
    offers.push_back({term, {}, particles.values(plan_.terms[term].column())});
  }
  const double reach = 2 / std::sqrt(static_cast<double>(numbers.size()));
  for (std::size_t index = 0; index < count; ++index) {
    if (!labels.empty() && random_.below(3) == 0) {
      const std::size_t states = plan_.states[plan_.terms[offers.back().term].column()];
      offers.back().to[index] = static_cast<double>(random_.below(states));
      continue;
    }
    const auto other = [&] { return (index + 1 + random_.below(count - 1)) % count; };
    const std::size_t from = other(), to = other();
    const double uniform = random_.uniform();
    const double share = random_.below(4) ? 0.3 + 0.7 * uniform : std::pow(finest / 4, uniform);
    for (Offer& offer : std::span(offers).first(numbers.size())) {
      offer.to[index] += reach * share * (offer.from[to] - offer.from[from]);
    }
  }
  std::ranges::sort(offers, {}, &Offer::term);
  decide(offers);
}

double Population::decide(std::span<const Offer> offers) {
  const std::size_t count = particles.size();
  // Above one, the density of a number counts in place of that of its score.
  const bool seeks_peak = coldness_ > 1;
  std::vector<bool> is_changed(plan_.states.size()), has_score(plan_.core_terms);
  for (const Offer& offer : offers) {
    is_changed[plan_.terms[offer.term].column()] = true;
    has_score[offer.term] = !offer.from.empty() && !seeks_peak;
  }
  std::vector<std::size_t> touched;
  for (std::size_t term = 0; term < plan_.core_terms; ++term) {
    const auto changes = [&](std::size_t column) -> bool { return is_changed[column]; };
    if (!stages_[term].is_active || std::ranges::none_of(plan_.terms[term].family, changes))
      continue;
    if (has_score[term]) {
      logs_[term] = {};
    } else {
      logs(term);
      touched.push_back(term);
    }
  }

  Reals gains(count);
  std::vector<Reals> kept;
  for (const Offer& offer : offers) {
    const Term& term = plan_.terms[offer.term];
    const Reals& before = kept.emplace_back(particles.values(term.column()));
    if (offer.from.empty()) {
      for (std::size_t index = 0; index < count; ++index)
        particles.set(term.column(), index, offer.to[index]);
      continue;
    }
    Reals scores = offer.to;
    for (double& score : scores) score = std::isfinite(score) ? score : 0;
    particles.place_at_scores(term, scores.data());
    const std::span<double> values = particles.numbers(term.column());
    const Range range = allowed(offer.term);
    for (std::size_t index = 0; index < count; ++index) {
      const double from = offer.from[index], to = offer.to[index];
      if (!seeks_peak) gains[index] += (from * from - to * to) / 2;
      if (std::isfinite(to + values[index]) && range.nearest(values[index]) == values[index])
        continue;
      gains[index] = kNever;
      values[index] = before[index];
    }
  }
  std::vector<Logs> offered;
  for (const std::size_t term : touched) {
    const Logs &old = logs_[term], &fresh = offered.emplace_back(evaluate(term));
    for (std::size_t index = 0; index < count; ++index) {
      if (coldness_ < 1) gains[index] += (1 - coldness_) * (fresh.start[index] - old.start[index]);
      if (coldness_ > 0) gains[index] += coldness_ * (fresh.end[index] - old.end[index]);
    }
  }

  double accepted = 0;
  for (std::size_t index = 0; index < count; ++index) {
    if (gains[index] >= 0 || random_.uniform() < std::exp(gains[index])) {
      ++accepted;
      for (std::size_t place = 0; place < touched.size(); ++place) {
        logs_[touched[place]].start[index] = offered[place].start[index];
        logs_[touched[place]].end[index] = offered[place].end[index];
      }
      continue;
    }
    for (std::size_t place = 0; place < offers.size(); ++place) {
      particles.set(plan_.terms[offers[place].term].column(), index, kept[place][index]);
    }
  }
  return accepted / static_cast<double>(count);
}

}  // namespace pgmkit::inference::mixed
