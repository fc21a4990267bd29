#include "inference/approximate/tally.hpp"

#include <algorithm>

namespace pgmkit::inference::approximate {
namespace {

constexpr std::size_t kPowers = 4;
constexpr std::size_t kMaxKept = 1 << 20;  // draws of a number, which take 32 bytes each

}  // namespace

Tally::Tally(std::span<const Slot> slots, bool keeps_draws) : slots_(slots) {
  for (const Slot& slot : slots) {
    const std::size_t members = slot.members.size();
    Sums& sums = sums_.emplace_back();
    sums.first.resize(slot.numbers ? members * (members + 1) : slot.values.size());
    sums.second.resize(slot.numbers ? members * kPowers : slot.values.size());
    if (keeps_draws && !slot.distributions.empty()) sums.kept.resize(members);
  }
}

void Tally::add(const Draws& draws) {
  const double shrinkage = weights_.add(draws.log_weights);
  if (weights_.total() == 0 || slots_.empty()) return;
  latest_.clear();
  for (const double log_weight : draws.log_weights) latest_.push_back(weights_.of(log_weight));
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    const Slot& slot = slots_[index];
    Sums& sums = sums_[index];
    if (shrinkage != 1) {
      for (double& sum : sums.first) sum *= shrinkage;
      for (double& sum : sums.second) sum *= shrinkage * shrinkage;
    }
    if (slot.numbers) {
      add_numbers(slot, draws, sums);
      continue;
    }
    for (std::size_t draw = 0; draw < draws.size(); ++draw) {
      if (latest_[draw] == 0) continue;
      std::size_t cell = slot.first_cell;
      for (const auto& [position, stride] : slot.members) {
        cell += stride * static_cast<std::uint32_t>(draws.of(position)[draw]);
      }
      sums.first[cell] += latest_[draw];
      sums.second[cell] += latest_[draw] * latest_[draw];
    }
  }
}

void Tally::add_numbers(const Slot& slot, const Draws& draws, Sums& sums) const {
  const std::size_t members = slot.members.size();
  if (sums.centres.empty()) {
    const auto heaviest = std::ranges::max_element(latest_) - latest_.begin();
    for (const auto& member : slot.members) {
      sums.centres.push_back(draws.of(member.position)[heaviest]);
    }
  }
  const auto centred = [&](std::size_t member, std::size_t draw) {
    return draws.of(slot.members[member].position)[draw] - sums.centres[member];
  };
  for (std::size_t member = 0; member < members; ++member) {
    double* const first = &sums.first[member * (members + 1)];
    double* const second = &sums.second[member * kPowers];
    for (std::size_t draw = 0; draw < draws.size(); ++draw) {
      const double weight = latest_[draw], value = centred(member, draw);
      if (weight == 0) continue;
      first[0] += weight * value;
      for (std::size_t other = 0; other < members; ++other) {
        first[1 + other] += weight * value * centred(other, draw);
      }
      double term = weight * weight;
      for (std::size_t power = 0; power < kPowers; ++power) second[power] += term *= value;
      if (sums.kept.empty() || sums.kept[member].size() == kMaxKept) continue;
      const double drawn = draws.of(slot.members[member].position)[draw];
      sums.kept[member].push_back({draws.log_weights[draw], drawn, drawn, 0});
    }
  }
}

void Tally::write() const {
  for (std::size_t index = 0; index < slots_.size(); ++index) {
    const Slot& slot = slots_[index];
    slot.numbers ? write_numbers(slot, sums_[index]) : write_states(slot, sums_[index]);
  }
}

void Tally::write_states(const Slot& slot, const Sums& sums) const {
  const double total = weights_.total();
  for (std::size_t cell = 0; cell < slot.values.size(); ++cell) {
    const double share = std::min(1.0, sums.first[cell] / total);
    const double inside = sums.second[cell], outside = std::max(0.0, weights_.squares() - inside);
    const double spread = inside * (1 - share) * (1 - share) + outside * share * share;
    slot.values[cell] = share;
    slot.errors[cell] = std::hypot(std::sqrt(spread) / total, unseen_error(weights_.effective()));
  }
}

void Tally::write_numbers(const Slot& slot, const Sums& sums) const {
  const std::size_t members = slot.members.size();
  const double total = weights_.total(), squares = weights_.squares();
  const auto shift_of = [&](std::size_t member) {
    return sums.first[member * (members + 1)] / total;
  };
  const auto covariance = [&](std::size_t member, std::size_t other) {
    return sums.first[member * (members + 1) + 1 + other] / total -
           shift_of(member) * shift_of(other);
  };
  for (std::size_t member = 0; member < members; ++member) {
    const std::size_t place = slot.members[member].stride;
    const double* const powers = &sums.second[member * kPowers];
    const double shift = shift_of(member), square = shift * shift;
    const double variance = std::max(covariance(member, member), 0.0), sd = std::sqrt(variance);
    // The second and fourth moments about the mean, under the squared weights.
    const double second = powers[1] - 2 * shift * powers[0] + square * squares;
    const double fourth = powers[3] - 4 * shift * powers[2] + 6 * square * powers[1] -
                          4 * square * shift * powers[0] + square * square * squares;
    const double spread = fourth - 2 * variance * second + variance * variance * squares;
    slot.values[2 * place] = sums.centres[member] + shift;
    slot.values[2 * place + 1] = sd;
    slot.errors[2 * place] = std::sqrt(std::max(second, 0.0)) / total;
    slot.errors[2 * place + 1] = sd > 0 ? std::sqrt(std::max(spread, 0.0)) / (2 * sd * total) : 0;
    if (sd == 0) slot.errors[2 * place] = unseen_error(weights_.effective());  // of a rare count
    for (std::size_t other = 0; slot.numbers > 1 && other < members; ++other) {
      slot.covariance(place, slot.members[other].stride) = covariance(member, other);
    }
    if (sums.kept.empty()) continue;
    for (MixtureTerm& term : slot.distributions[place] = sums.kept[member]) {
      term.weight = weights_.of(term.weight);
    }
  }
}

}  // namespace pgmkit::inference::approximate
