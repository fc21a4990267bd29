#include "inference/mixed/absorption.hpp"

#include <algorithm>

#include "model/table.hpp"

namespace pgmkit::inference::mixed {
namespace {

constexpr std::size_t kMaxAbsorbingStates = 128;  // more would cost as much as the draws

// The one unknown member of the term's family, if there is no other and it is categorical.
std::optional<std::size_t> lone_label(const ParticlePlan& plan, const Term& term) {
  const auto is_unknown = [&](std::size_t column) { return plan.is_unknown(column); };
  if (std::ranges::count_if(term.family, is_unknown) != 1) return std::nullopt;
  const std::size_t column = *std::ranges::find_if(term.family, is_unknown);
  if (plan.states[column] == 0 || plan.states[column] > kMaxAbsorbingStates) return std::nullopt;
  return column;
}

// Replaces a variable's own term by a table in proportion to `logs`, and leaves the rest of them
// as its soft evidence.
void condition(Term& term, Reals logs) {
  constexpr double kMinChance = 1e-300;  // so that underflow rules out no state
  Reals chances = logs;
  if (math::softmax(chances) == kNever) return;
  for (std::size_t state = 0; state < logs.size(); ++state) {
    if (logs[state] == kNever) continue;
    logs[state] -= std::log(chances[state] = std::max(chances[state], kMinChance));
  }
  term.substitute =
      std::make_shared<model::TableNode>(chances, static_cast<std::uint32_t>(chances.size()));
  term.distribution = term.substitute.get();
  term.family = {term.column()};
  term.log_likelihoods = std::move(logs);
}

}  // namespace

void absorb_evidence(ParticlePlan& plan) {
  const States& states = plan.states;
  const std::size_t most = std::ranges::max(std::span(states).first(plan.variables.size()));
  if (most == 0) return;
  Particles particles(plan, std::min(most, kMaxAbsorbingStates));
  const auto add_by_state = [&](const Term& term, std::size_t column, Reals& logs) {
    particles.resize(states[column]);
    for (std::size_t state = 0; state < states[column]; ++state)
      particles.set(column, state, static_cast<double>(state));
    logs.resize(states[column]);
    particles.add_logs(term, logs.data());
    std::ranges::transform(logs, logs.begin(), or_never);
  };

  // Children come after their parents, so from the end each is met before its parent's own term.
  std::vector<Reals> absorbed(plan.variables.size());
  for (std::size_t index = plan.core_terms; index-- > 0;) {
    Term& term = plan.terms[index];
    const std::optional<std::size_t> label = lone_label(plan, term);
    if (!plan.is_unknown(term.column())) {
      if (!label) continue;
      add_by_state(term, *label, absorbed[*label]);
      plan.terms.erase(plan.terms.begin() + static_cast<std::ptrdiff_t>(index));
      --plan.core_terms;
    } else if (Reals& logs = absorbed[term.column()]; !logs.empty()) {
      for (std::size_t state = 0; state < term.log_likelihoods.size(); ++state)
        logs[state] += term.log_likelihoods[state];
      term.log_likelihoods = std::exchange(logs, {});
      if (!label) continue;
      add_by_state(term, *label, logs);
      condition(term, std::move(logs));
    }
  }
}

}  // namespace pgmkit::inference::mixed
