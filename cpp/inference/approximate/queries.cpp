#include "inference/approximate/queries.hpp"

#include <algorithm>
#include <bit>

#include "inference/approximate/weighting.hpp"

namespace pgmkit::inference::approximate {
namespace {

std::uint64_t fingerprint(const Question& question) {
  std::uint64_t bits = question.group;
  for (std::size_t variable = 0; variable < question.values.size(); ++variable) {
    if (!question.is_known(variable)) continue;
    bits = scramble(scramble(bits + variable) +
                    std::bit_cast<std::uint64_t>(question.values[variable]));
  }
  return bits;
}

// Calls answer(row, split, fingerprint, worker) for each row that is not plainly impossible.
template <class Answer>
std::vector<Finding> for_each_row(const Job& job, Interest interest, Worker caller, Answer answer) {
  interest.samples = job.samples;
  std::vector<Finding> findings(job.questions.count);
  std::vector<std::optional<Question>> scratch(caller.thread_count());
  const auto task = [&](std::size_t row, Worker worker) {
    std::optional<Question>& question = scratch[worker.index()];
    if (!question) question = job.questions.shared;
    job.questions.read(row, *question);
    Split split = job.model.split(*question, interest, worker);
    findings[row] = split.log_constant > kNever ? answer(row, split, fingerprint(*question), worker)
                                                : Finding{Outcome::impossible};
    findings[row].log_evidence += split.log_constant;
    ++job.rows_done;
  };
  // A lone question shares its draws among the threads instead.
  findings.size() == 1 ? task(0, caller) : caller.for_each(findings.size(), task);
  return findings;
}

// Writes what is known of the target, and lists its other variables by their own numbers.
Slot open_slot(const Target& target, std::size_t row, const States& states,
               const std::vector<double>& known) {
  Slot slot;
  slot.values = {target.values + row * target.width, target.width};
  slot.errors = {target.errors + row * target.width, target.width};
  slot.numbers = states[target.variables[0]] == 0 ? target.variables.size() : 0;
  slot.distributions = target.distributions;
  slot.levels = target.levels;
  slot.quantiles = {target.quantiles + row * target.levels.size(), target.levels.size()};
  std::size_t stride = target.width;
  for (std::size_t place = 0; place < target.variables.size(); ++place) {
    const Node variable = target.variables[place];
    stride = slot.numbers ? place : stride / states[variable];
    if (std::isnan(known[variable])) {
      slot.members.push_back({variable, stride});
    } else if (slot.numbers) {
      slot.values[2 * place] = known[variable];
      std::ranges::fill(slot.quantiles, known[variable]);
      if (slot.distributions.empty()) continue;
      slot.distributions[place] = {{1, known[variable], known[variable], 0}};
    } else {
      slot.first_cell += stride * static_cast<std::size_t>(known[variable]);
    }
  }
  if (!slot.numbers && slot.members.empty()) slot.values[slot.first_cell] = 1;
  return slot;
}

std::vector<std::vector<Slot>> slots_by_part(std::span<const Target> targets, std::size_t row,
                                             const States& states, const Split& split) {
  std::vector<std::pair<std::size_t, std::size_t>> places(states.size());  // part and position
  for (std::size_t part = 0; part < split.parts.size(); ++part) {
    std::size_t position = 0;
    for (const Node variable : split.parts[part]->variables())
      places[variable] = {part, position++};
  }
  std::vector<std::vector<Slot>> slots(split.parts.size());
  for (const Target& target : targets) {
    Slot slot = open_slot(target, row, states, split.known);
    if (slot.members.empty()) continue;
    const std::size_t part = places[slot.members[0].position].first;
    for (auto& member : slot.members) member.position = places[member.position].second;
    slots[part].push_back(std::move(slot));
  }
  return slots;
}

// The distribution that quantiles come from is kept only until they are found.
Finding estimate_part(Part& part, std::span<Slot> slots, std::size_t samples, Random& random,
                      Worker worker) {
  const auto wants_quantiles = [](const Slot& slot) { return !slot.levels.empty(); };
  std::vector<NumberDistribution> found(std::ranges::any_of(slots, wants_quantiles) ? slots.size()
                                                                                    : 0);
  for (std::size_t at = 0; at < found.size(); ++at) slots[at].distributions = {&found[at], 1};
  const Finding finding = part.estimate(slots, samples, random, worker);
  for (std::size_t at = 0; at < found.size(); ++at) {
    if (found[at].empty()) continue;
    std::ranges::transform(slots[at].levels, slots[at].quantiles.begin(),
                           [&](double level) { return quantile_of(found[at], level); });
  }
  return finding;
}

void write_known(const Split& split, const Table& table, std::size_t first, std::size_t count) {
  for (std::size_t variable = 0; variable < split.known.size(); ++variable) {
    if (!std::isnan(split.known[variable]))
      table.fill(variable, first, count, split.known[variable]);
  }
}

}  // namespace

std::size_t slot_width(const States& states, const NodeSet& variables) {
  const std::size_t count = variables.size();
  if (states[variables[0]] == 0) return count * (count > 1 ? 2 + count : 2);
  std::size_t cells = 1;
  for (const Node variable : variables) cells *= states[variable];
  return cells;
}

std::vector<Finding> estimate(const Job& job, std::span<const Target> targets, Worker caller) {
  const States& states = job.model.states();
  Interest interest{std::vector<bool>(states.size()), {}};
  interest.seeks_evidence = targets.empty();
  for (const Target& target : targets) {
    for (const Node variable : target.variables) interest.is_wanted[variable] = true;
    if (target.variables.size() > 1) interest.joined.push_back(target.variables);
  }
  const auto answer = [&](std::size_t row, Split& split, std::uint64_t contents, Worker worker) {
    Random random(job.seed, contents);
    auto slots = slots_by_part(targets, row, states, split);
    Finding finding;
    for (std::size_t index = 0; index < slots.size(); ++index) {
      if (finding.outcome == Outcome::impossible) break;
      const std::unique_ptr<Part> part = std::move(split.parts[index]);  // to be freed after use
      // A part without targets matters only in that its evidence might be impossible.
      finding.add(targets.empty() || !slots[index].empty()
                      ? estimate_part(*part, slots[index], job.samples, random, worker)
                      : Finding{part->prepare(false, random, worker)});
    }
    return finding;
  };
  return for_each_row(job, interest, caller, answer);
}

std::vector<Finding> complete(const Job& job, std::size_t copies, const Table& table,
                              Worker caller) {
  const auto answer = [&](std::size_t row, Split& split, std::uint64_t, Worker worker) {
    Random random(job.seed, row);
    write_known(split, table, row * copies, copies);
    Finding finding;
    for (std::unique_ptr<Part>& part : split.parts) {
      finding.add(part->sample(table, row * copies, copies, random, worker));
      if (finding.outcome != Outcome::sound) break;
      part.reset();
    }
    return finding;
  };
  return for_each_row(job, {std::vector<bool>(table.states.size(), true), {}}, caller, answer);
}

std::vector<Finding> find_modes(const Job& job, const Table& table, Worker caller) {
  const auto answer = [&](std::size_t row, Split& split, std::uint64_t contents, Worker worker) {
    Random random(job.seed, contents);
    write_known(split, table, row, 1);
    Finding finding;
    for (const std::unique_ptr<Part>& part : split.parts) {
      const Outcome outcome = part->prepare(false, random, worker);
      if (outcome != Outcome::sound) return Finding{outcome};
      const std::vector<double> values = part->mode(random, worker);
      if (values.empty()) return Finding{Outcome::no_weight};
      if (!part->has_proved_mode()) finding.methods = kSequentialMonteCarlo;
      for (std::size_t position = 0; position < values.size(); ++position) {
        table.set(part->variables()[position], row, values[position]);
      }
    }
    return finding;
  };
  const Interest everything{std::vector<bool>(table.states.size(), true), {}, true};
  return for_each_row(job, everything, caller, answer);
}

}  // namespace pgmkit::inference::approximate
