#include "inference/approximate/particles.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <unordered_map>

#include "inference/approximate/weighting.hpp"

namespace pgmkit::inference::approximate {
namespace {

// A predictor that overflows gives NaN, where the probability is as good as zero.
double or_never(double log) { return std::isfinite(log) ? log : kNever; }

double weighted_sd(const std::vector<double>& values, const std::vector<double>& log_weights) {
  Weights weights;
  weights.add(log_weights);
  double total = 0, mean = 0, squares = 0;
  for (std::size_t index = 0; index < values.size(); ++index) {
    const double weight = weights.of(log_weights[index]), distance = values[index] - mean;
    if (weight == 0 || values[index] == kNever) continue;
    mean += distance * weight / (total += weight);
    squares += weight * distance * (values[index] - mean);
  }
  return total > 0 ? std::sqrt(std::clamp(squares / total, 0.0, 1e300)) : 0;
}

}  // namespace

ParticlePlan::ParticlePlan(const model::Network& network, const States& all_states,
                           const Piece& piece, const Question& question)
    : variables(piece.variables), core_terms(piece.core_nodes), group(question.group) {
  std::unordered_map<std::size_t, std::size_t> columns;
  const auto column_of = [&](std::size_t variable) {
    const auto [place, is_new] = columns.try_emplace(variable, columns.size());
    if (!is_new) return place->second;
    states.push_back(all_states[variable]);
    is_count.push_back(network.distribution(variable).is_count());
    if (question.is_known(variable)) known.push_back(question.values[variable]);
    return place->second;
  };
  std::ranges::for_each(variables, column_of);
  double categorical = 0;
  for (const Node node : piece.nodes) {
    Term& term = terms.emplace_back(Term{&network.distribution(node), {}, {}});
    for (const std::size_t member : network.family(node)) term.family.push_back(column_of(member));
    for (const double weight : question.likelihoods[node]) {
      term.log_likelihoods.push_back(std::log(weight));
    }
    categorical += terms.size() <= core_terms && is_drawn(term) && all_states[node] > 0;
  }
  defence = 0.3 / (1 + categorical);
}

Particles::Particles(const ParticlePlan& particle_plan, std::size_t count, Random random)
    : particle_plan_(particle_plan),
      count_(count),
      random_(random),
      groups_(count, particle_plan.group),
      table_{particle_plan.states, {}},
      rows_{{}, groups_.data()} {
  for (const std::uint32_t states : particle_plan.states) {
    const std::size_t width = states == 0 ? sizeof(double) : sizeof(std::uint16_t);
    table_.columns.push_back(storage_.emplace_back(count * width).data());
    rows_.columns.push_back({table_.columns.back(), states});
  }
  for (std::size_t index = 0; index < particle_plan.known.size(); ++index) {
    table_.fill(particle_plan.variables.size() + index, 0, count, particle_plan.known[index]);
  }
}

void Particles::draw(const Term& term) {
  term.distribution->draw(rows_, term.family, {0, count_}, Random(random_.next()),
                          table_.columns[term.family.back()]);
}

void Particles::add_logs(const Term& term, std::vector<double>& totals) const {
  term.distribution->add_log_probabilities(rows_, term.family, {0, count_}, totals.data());
}

void Particles::evaluate(const Term& term, Logs& logs) const {
  logs.end.assign(count_, 0.0);
  add_logs(term, logs.end);
  const std::size_t column = term.family.back();
  if (!particle_plan_.is_drawn(term)) return logs.start.assign(count_, 0.0);
  logs.start = logs.end;
  if (table_.states[column] == 0) return;
  const double defence = particle_plan_.defence, uniform = defence / table_.states[column];
  // Particles share a few cells of a table or tree, so the last results are worth remembering.
  std::array<std::pair<double, double>, 256> recent;
  recent.fill({kNever, std::log(uniform)});
  for (std::size_t index = 0; index < count_; ++index) {
    const double own = logs.end[index];
    auto& [end, start] = recent[std::bit_cast<std::uint64_t>(own) * kGoldenRatio >> 56];
    if (end != own) start = std::log((1 - defence) * std::exp(end = own) + uniform);
    logs.start[index] = start;
    if (term.log_likelihoods.empty()) continue;
    logs.end[index] += term.log_likelihoods[static_cast<std::size_t>(get(column, index))];
  }
}

std::vector<double> Particles::draw_core() {
  std::vector<double> log_weights(count_);
  Logs logs;
  for (const Term& term : std::span(particle_plan_.terms).first(particle_plan_.core_terms)) {
    if (particle_plan_.is_drawn(term)) {
      draw(term);
      const std::uint32_t states = table_.states[term.family.back()];
      if (states == 0) continue;
      for (std::size_t index = 0; index < count_; ++index) {
        if (random_.uniform() >= particle_plan_.defence) continue;
        table_.set(term.family.back(), index, static_cast<double>(random_.below(states)));
      }
    }
    evaluate(term, logs);
    for (std::size_t index = 0; index < count_; ++index) {
      log_weights[index] += or_never(logs.end[index] - logs.start[index]);
    }
  }
  return log_weights;
}

void Particles::draw_barren() {
  for (const Term& term : std::span(particle_plan_.terms).subspan(particle_plan_.core_terms))
    draw(term);
}

void Particles::enumerate() {
  std::size_t stride = 1;
  for (std::size_t column = 0; column < particle_plan_.variables.size(); ++column) {
    for (std::size_t index = 0; index < count_; ++index) {
      table_.set(column, index, static_cast<double>(index / stride % table_.states[column]));
    }
    stride *= table_.states[column];
  }
}

std::vector<double> Particles::log_densities() const {
  std::vector<double> totals(count_);
  for (const Term& term : particle_plan_.terms) {
    add_logs(term, totals);
    for (std::size_t index = 0; index < count_ && !term.log_likelihoods.empty(); ++index) {
      totals[index] +=
          term.log_likelihoods[static_cast<std::size_t>(get(term.family.back(), index))];
    }
  }
  std::ranges::transform(totals, totals.begin(), or_never);
  return totals;
}

std::vector<double> Particles::anneal_core(double pace, Worker worker) {
  constexpr std::size_t kMaxSteps = 2000;  // only there to make annealing end
  draw_core();
  logs_.resize(particle_plan_.core_terms);
  touching_.resize(particle_plan_.variables.size());
  for (std::size_t index = 0; index < logs_.size(); ++index) {
    evaluate(particle_plan_.terms[index], logs_[index]);
    for (const std::size_t column : particle_plan_.terms[index].family) {
      if (column < touching_.size()) touching_[column].push_back(index);
    }
  }
  std::vector<double> log_weights(count_), gains;
  double coldness = 0;  // the power to which the evidence is raised
  for (std::size_t step = 1; coldness < 1; ++step) {
    worker.checkpoint();
    gains.assign(count_, 0.0);
    for (const Logs& logs : logs_) {
      for (std::size_t index = 0; index < count_; ++index) {
        gains[index] += or_never(logs.end[index] - logs.start[index]);
      }
    }
    const double next =
        step == kMaxSteps ? 1 : std::min(1.0, coldness + pace / weighted_sd(gains, log_weights));
    for (std::size_t index = 0; index < count_; ++index) {
      log_weights[index] += or_never((next - coldness) * gains[index]);
    }
    sweep(coldness = next);
  }
  return log_weights;
}

void Particles::freeze(Worker worker) {
  for (double coldness = 1; coldness < 1e7; coldness *= 1.1) {
    worker.checkpoint();
    sweep(coldness);
  }
}

// Moves each variable alone, and then all the numbers at once, as they may be tightly correlated.
void Particles::sweep(double coldness) {
  std::vector<std::size_t> numbers;
  for (std::size_t column = 0; column < touching_.size() && !touching_[column].empty(); ++column) {
    move({&column, 1}, coldness);
    if (table_.states[column] == 0) numbers.push_back(column);
  }
  if (numbers.size() > 1) move(numbers, coldness);
}

// Numbers step by part of the difference between two other particles (ter Braak 2006), which
// follows the size and shape of the distribution. Every proposal is symmetric.
void Particles::propose(std::span<const std::size_t> columns, const std::vector<double>& before,
                        double coldness) {
  const double reach = 2 / std::sqrt(static_cast<double>(columns.size()));
  for (std::size_t index = 0; index < count_; ++index) {
    if (const std::uint32_t states = table_.states[columns[0]]) {
      table_.set(columns[0], index, static_cast<double>(random_.below(states)));
      continue;
    }
    const std::size_t from = random_.below(count_), to = random_.below(count_);
    const double uniform = random_.uniform();
    double scale = reach * uniform * std::sqrt(uniform);
    // Particles that freeze on different peaks are much further apart than a peak is wide.
    if (coldness > 1 && random_.below(2)) scale /= std::sqrt(coldness);
    for (std::size_t place = 0; place < columns.size(); ++place) {
      const double* const values = &before[place * count_];
      double step = scale * (values[to] - values[from]);
      const bool is_count = particle_plan_.is_count[columns[place]];
      if (is_count) step = std::round(step);
      if (is_count && step == 0 && columns.size() == 1) step = random_.below(2) ? 1 : -1;
      const double offer = values[index] + step;
      if (std::isfinite(offer) && (!is_count || offer >= 0)) {
        table_.set(columns[place], index, offer);
        continue;
      }
      while (place-- > 0) table_.set(columns[place], index, before[place * count_ + index]);
      break;
    }
  }
}

void Particles::move(std::span<const std::size_t> columns, double coldness) {
  std::vector<std::size_t> terms;
  std::vector<double> before;
  for (const std::size_t column : columns) {
    terms.insert(terms.end(), touching_[column].begin(), touching_[column].end());
    for (std::size_t index = 0; index < count_; ++index) before.push_back(get(column, index));
  }
  std::ranges::sort(terms);
  terms.erase(std::unique(terms.begin(), terms.end()), terms.end());
  propose(columns, before, coldness);

  std::vector<Logs> offered(terms.size());
  std::vector<double> gains(count_);
  const double warmth = std::max(0.0, 1 - coldness);
  for (std::size_t place = 0; place < terms.size(); ++place) {
    evaluate(particle_plan_.terms[terms[place]], offered[place]);
    const Logs &old = logs_[terms[place]], &fresh = offered[place];
    for (std::size_t index = 0; index < count_; ++index) {
      gains[index] += warmth * (fresh.start[index] - old.start[index]) +
                      coldness * (fresh.end[index] - old.end[index]);
    }
  }
  for (std::size_t index = 0; index < count_; ++index) {
    if (gains[index] >= 0 || random_.uniform() < std::exp(gains[index])) {
      for (std::size_t place = 0; place < terms.size(); ++place) {
        logs_[terms[place]].start[index] = offered[place].start[index];
        logs_[terms[place]].end[index] = offered[place].end[index];
      }
      continue;
    }
    for (std::size_t place = 0; place < columns.size(); ++place) {
      table_.set(columns[place], index, before[place * count_ + index]);
    }
  }
}

}  // namespace pgmkit::inference::approximate
