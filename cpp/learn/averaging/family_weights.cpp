#include "learn/averaging/family_weights.hpp"

namespace pgmkit::learn::averaging {
namespace {

// The zeta transform, for values that are zero at every index with more than `room` bits.
void sum_over_subsets(math::Scaled* values, std::size_t size, int room) {
  if (room == 0) return std::fill(values + 1, values + size, values[0]);
  for (std::size_t half = 1; half < size; half *= 2) {
    if (half > 1) sum_over_subsets(values + half, half, room - 1);
    for (std::size_t index = 0; index < half; ++index) values[half + index] += values[index];
  }
}

// Its transpose, which is right only at the indices with at most `room` bits.
void sum_over_supersets(math::Scaled* values, std::size_t size, int room) {
  for (std::size_t half = size / 2; half > 0; half /= 2) {
    for (std::size_t index = 0; index < half; ++index) values[index] += values[half + index];
    if (half > 1 && room > 0) sum_over_supersets(values + half, half, room - 1);
  }
}

}  // namespace

FamilyWeights::FamilyWeights(std::span<const MaskedSet> sets, SubsetBlocks blocks)
    : sets_(sets), blocks_(blocks), credits_(sets.size()) {
  for (const auto& [parents, score] : sets) {
    best_score_ = std::max(best_score_, score);
    max_parents_ = std::max(max_parents_, std::popcount(blocks.low(parents)));
  }
  weights_.reserve(sets.size());
  for (const auto& [parents, score] : sets) {
    if (groups_.empty() || groups_.back().high != blocks.high(parents)) {
      groups_.push_back({blocks.high(parents), weights_.size(), 0});
    }
    weights_.push_back(math::Scaled::exp(score - best_score_));
    groups_.back().end = weights_.size();
  }
}

// Visits the sets whose high bits are within the block's.
template <class Visit>
void FamilyWeights::for_each_in_block(Mask block, Visit visit) const {
  for (const Group& group : groups_) {
    if (group.high & ~block) continue;
    for (std::size_t index = group.begin; index < group.end; ++index) {
      visit(index, sets_[index].parents);
    }
  }
}

math::Scaled FamilyWeights::sum_within(Mask allowed) const {
  if (!table_.empty()) return table_[allowed];
  math::Scaled sum;
  for_each_in_block(allowed, [&](std::size_t index, Mask parents) {
    if (!(parents & ~allowed)) sum += weights_[index];
  });
  return sum;
}

void FamilyWeights::tabulate() {
  std::vector<math::Scaled> sums;
  for (Mask block = 0; block <= blocks_.everything(); block += blocks_.size()) {
    sum_within_block(block, sums);
    table_.insert(table_.end(), sums.begin(), sums.end());
  }
}

void FamilyWeights::sum_within_block(Mask block, std::vector<math::Scaled>& sums) const {
  sums.assign(blocks_.size(), {});
  for_each_in_block(block, [&](std::size_t index, Mask parents) {
    sums[blocks_.low(parents)] += weights_[index];
  });
  sum_over_subsets(sums.data(), sums.size(), max_parents_);
}

std::optional<Mask> FamilyWeights::draw(Mask allowed, std::optional<Mask> excluded,
                                        double uniform) const {
  const auto for_each_fitting = [&](auto visit) {
    for_each_in_block(allowed, [&](std::size_t index, Mask parents) {
      if (!(parents & ~allowed) && (!excluded || parents & ~*excluded))
        visit(weights_[index], parents);
    });
  };
  math::Scaled total;
  if (table_.empty() || excluded) {
    for_each_fitting([&](math::Scaled weight, Mask) { total += weight; });
  } else {
    total = table_[allowed];
  }
  double left = uniform * total.mantissa;
  std::optional<Mask> drawn;
  for_each_fitting([&](math::Scaled weight, Mask parents) {
    if (left < 0) return;
    left -= weight.mantissa * math::power_of_two(weight.exponent - total.exponent);
    drawn = parents;
  });
  return drawn;
}

void FamilyWeights::credit_block(Mask block, std::vector<math::Scaled>& rates) {
  sum_over_supersets(rates.data(), rates.size(), max_parents_);
  for_each_in_block(block, [&](std::size_t index, Mask parents) {
    const double share = (weights_[index] * rates[blocks_.low(parents)]).to_double();
    const auto credit = static_cast<std::int64_t>(share * kCreditsInOne);
    if (credit != 0) credits_[index].fetch_add(credit, std::memory_order_relaxed);
  });
}

}  // namespace pgmkit::learn::averaging
