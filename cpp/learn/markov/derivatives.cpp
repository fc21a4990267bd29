#include "learn/markov/derivatives.hpp"

#include <unordered_map>

namespace pgmkit::learn::markov {
namespace {

float mark_of(kernels::MarkedRows rows, std::size_t row, Slot slot) {
  const unsigned marks = rows.marks[row * rows.groups + slot / kernels::kGroupLanes];
  return static_cast<float>(static_cast<int>(marks >> slot % kernels::kGroupLanes & 1));
}

}  // namespace

template <class Add>
void FeatureDerivatives::for_each_effect(FeatureView feature, std::size_t block,
                                         std::vector<Slot>& slots, Add add) const {
  const StateRows& rows = sample_.rows;
  const float* const weights = &sample_.weights[block * kernels::kTileRows];
  const std::size_t stride = sample_.slot_count();
  rows.for_each_context(feature, block, [&](Node variable, FeatureView some, RowSet context) {
    if (context.is_empty()) return;
    float sign = 1;
    slots.clear();
    sample_.for_each_slot(variable, some, [&](Slot slot, float its_sign) {
      slots.push_back(slot);
      sign = its_sign;
    });
    const RowSet met = rows.in_any(some, block), in_slots = sign > 0 ? met : ~met;
    const auto add_all = [&](auto chance_at) {
      context.for_each([&](std::size_t row) {
        const float chance = chance_at(chances(block) + row * stride), weight = weights[row];
        const auto observed = static_cast<float>(static_cast<int>(in_slots.has(row)));
        add(row, sign * weight * (observed - chance), weight * chance * (1 - chance));
      });
    };
    if (slots.size() == 1)
      return add_all([slot = slots[0]](const float* row) { return row[slot]; });
    add_all([&](const float* row) {
      float chance = 0;
      for (const Slot slot : slots) chance += row[slot];
      return chance;
    });
  });
}

void FeatureDerivatives::describe(FeatureView condition, std::size_t block,
                                  kernels::ConditionRows& out) const {
  const RowSet met = sample_.rows.in_any(condition, block);
  std::ranges::copy(met.words, out.met);
  const std::size_t stride = sample_.slot_count();
  float chance[kernels::kTileRows] = {}, sign = 1;
  sample_.for_each_slot(sample_.rows.variable_of(condition[0]), condition,
                        [&](Slot slot, float own) {
                          const float* const column = chances(block) + slot;
                          for (std::size_t row = 0; row < kernels::kTileRows; ++row)
                            chance[row] += column[row * stride];
                          sign = own;
                        });
  const float* const weights = &sample_.weights[block * kernels::kTileRows];
  for (std::size_t row = 0; row < kernels::kTileRows; ++row) {
    const float expected = weights[row] * chance[row];
    out.residuals[row] = -sign * expected;
    out.variances[row] = expected * (1 - chance[row]);
  }
  (sign > 0 ? met : ~met).for_each([&](std::size_t row) {
    out.residuals[row] += sign * weights[row];
  });
}

// Features share their conditions, so each is described once in a block, and then summed by masks.
std::vector<Derivatives> FeatureDerivatives::of(std::span<const Feature> features,
                                                Worker worker) const {
  std::unordered_map<FeatureView, std::uint32_t> numbers;
  std::vector<FeatureView> conditions;
  std::vector<std::uint32_t> members, starts{0};
  for (const Feature& feature : features) {
    sample_.rows.for_each_condition(feature, [&](Node, FeatureView some) {
      const auto [entry, is_new] = numbers.try_emplace(some, conditions.size());
      if (is_new) conditions.push_back(some);
      members.push_back(entry->second);
    });
    starts.push_back(static_cast<std::uint32_t>(members.size()));
  }
  constexpr std::size_t kMaxParts = 8;  // of the rows; fixed, so that threads change no sum
  const std::size_t blocks = sample_.rows.block_count(), parts = std::min(blocks, kMaxParts);
  std::vector<std::vector<double>> sums(parts, std::vector<double>(2 * features.size()));
  std::vector<std::vector<kernels::ConditionRows>> scratch(worker.thread_count());
  worker.for_each(parts, [&](std::size_t part, Worker own) {
    std::vector<kernels::ConditionRows>& described = scratch[own.index()];
    described.resize(conditions.size());
    for (std::size_t block = blocks * part / parts; block < blocks * (part + 1) / parts; ++block) {
      own.checkpoint();
      for (std::size_t index = 0; index < conditions.size(); ++index) {
        describe(conditions[index], block, described[index]);
      }
      sample_.loops.sum_in_contexts(
          described.data(), {members.data(), starts.data(), features.size()}, sums[part].data());
    }
  });
  std::vector<Derivatives> derivatives(features.size());
  for (const std::vector<double>& part : sums) {
    for (std::size_t index = 0; index < features.size(); ++index) {
      derivatives[index] += {part[2 * index], part[2 * index + 1]};
    }
  }
  return derivatives;
}

void FeatureDerivatives::sum_residuals(kernels::MarkedRows rows, std::size_t block,
                                       std::span<const Slot> wanted, SlotDerivatives& sums) const {
  const float* const weights = &sample_.weights[block * kernels::kTileRows];
  for (const Slot slot : wanted) {
    const float* const column = chances(block) + slot;
    float residual = 0, variance = 0;
    for (const std::uint32_t row : std::span(rows.rows, rows.count)) {
      const float chance = column[row * sample_.slot_count()], expected = weights[row] * chance;
      residual += mark_of(rows, row, slot) * weights[row] - expected;
      variance += expected - expected * chance;
    }
    sums.residuals[slot] += residual;
    sums.variances[slot] += variance;
  }
}

void FeatureDerivatives::sum_marked(kernels::MarkedRows rows, const float* residuals,
                                    const float* variances, std::span<const Slot> wanted,
                                    SlotDerivatives& sums) {
  for (const Slot slot : wanted) {
    float residual = 0, variance = 0;
    for (std::size_t index = 0; index < rows.count; ++index) {
      const float mark = mark_of(rows, rows.rows[index], slot);
      residual += mark * residuals[index];
      variance += mark * variances[index];
    }
    sums.residuals[slot] += residual;
    sums.variances[slot] += variance;
  }
}

std::vector<ExtensionDerivatives> FeatureDerivatives::of_extensions(
    std::span<const Feature> parents, std::span<const std::vector<Slot>> wanted, bool is_joint,
    Worker worker) const {
  const SlotDerivatives zeros(sample_.slot_count());
  std::vector<ExtensionDerivatives> all(parents.size(), {{}, zeros, zeros});
  std::vector<Slot> slots;
  std::uint32_t listed[kernels::kTileRows];
  for (std::size_t block = 0; block < sample_.rows.block_count(); ++block) {
    worker.checkpoint();
    const std::size_t first = block * kernels::kTileRows;
    kernels::MarkedRows marked{sample_.marks.data() + first * sample_.groups, sample_.groups,
                               listed, 0};
    for (std::size_t index = 0; index < parents.size(); ++index) {
      ExtensionDerivatives& derivatives = all[index];
      if (wanted[index].empty()) continue;
      // One slot by itself costs about as much as two whole groups.
      const bool are_few = 2 * wanted[index].size() < sample_.groups;
      marked.count = 0;
      sample_.rows.meeting(parents[index], block).for_each([&](std::size_t row) {
        listed[marked.count++] = static_cast<std::uint32_t>(row);
      });
      if (are_few) {
        sum_residuals(marked, block, wanted[index], derivatives.on_new);
      } else if (marked.count > 0) {
        sample_.loops.sum_residuals(marked, &sample_.weights[first], chances(block),
                                    derivatives.on_new.residuals.data(),
                                    derivatives.on_new.variances.data());
      }
      if (!is_joint) continue;
      float residuals[kernels::kTileRows] = {}, variances[kernels::kTileRows] = {};
      for_each_effect(parents[index], block, slots,
                      [&](std::size_t row, float residual, float variance) {
                        residuals[row] += residual;
                        variances[row] += variance;
                      });
      // Moves the rows that count to the front, without a branch.
      std::size_t count = 0;
      for (std::uint32_t row = 0; row < kernels::kTileRows; ++row) {
        const float residual = residuals[row];
        listed[count] = row;
        residuals[count] = residual;
        variances[count] = variances[row];
        count += static_cast<std::size_t>(residual != 0);
      }
      if ((marked.count = count) == 0) continue;
      for (std::size_t row = 0; row < count; ++row)
        derivatives.parent += {residuals[row], variances[row]};
      if (are_few) {
        sum_marked(marked, residuals, variances, wanted[index], derivatives.on_old);
        continue;
      }
      sample_.loops.sum_marked(marked, residuals, variances, derivatives.on_old.residuals.data(),
                               derivatives.on_old.variances.data());
    }
  }
  return all;
}

}  // namespace pgmkit::learn::markov
