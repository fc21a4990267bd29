// How the pseudo-log-likelihood would respond to weights that a fitted model does not have.
#pragma once

#include "learn/markov/aligned.hpp"
#include "learn/markov/sample.hpp"

namespace pgmkit::learn::markov {

// By one weight: the first derivative, and minus the second.
struct Derivatives {
  double residual = 0, variance = 0;

  void operator+=(Derivatives other) {
    residual += other.residual;
    variance += other.variance;
  }
};

struct SlotDerivatives {
  explicit SlotDerivatives(std::size_t slots) : residuals(slots), variances(slots) {}

  Groups residuals, variances;
};

// For a parent with each slot's state as a further condition. That weight acts on the parent's
// variables where the new condition holds, and on the new variable where the parent holds.
struct ExtensionDerivatives {
  Derivatives parent;
  SlotDerivatives on_old, on_new;
};

// Takes features in batches, so that each block of rows is fetched once for all of a batch.
class FeatureDerivatives {
 public:
  // The model's probabilities are by row and then slot.
  FeatureDerivatives(const Sample& sample, std::span<const float> probabilities)
      : sample_(sample), probabilities_(probabilities) {}

  std::vector<Derivatives> of(std::span<const Feature> features, Worker worker) const;

  // In separate regressions, which are not `is_joint`, only `on_new` is set. Each parent has a
  // list of `wanted` slots, and the results of others may be left at zero.
  std::vector<ExtensionDerivatives> of_extensions(std::span<const Feature> parents,
                                                  std::span<const std::vector<Slot>> wanted,
                                                  bool is_joint, Worker worker) const;

 private:
  // As the kernels sum_residuals and sum_marked, but for the `wanted` slots alone.
  void sum_residuals(kernels::MarkedRows rows, std::size_t block, std::span<const Slot> wanted,
                     SlotDerivatives& sums) const;
  static void sum_marked(kernels::MarkedRows rows, const float* residuals, const float* variances,
                         std::span<const Slot> wanted, SlotDerivatives& sums);

  void describe(FeatureView condition, std::size_t block, kernels::ConditionRows& out) const;

  // Calls add(row, residual, variance) for each condition and each row of its context.
  template <class Add>
  void for_each_effect(FeatureView feature, std::size_t block, std::vector<Slot>& slots,
                       Add add) const;

  const float* chances(std::size_t block) const {
    return probabilities_.data() + block * kernels::kTileRows * sample_.slot_count();
  }

  const Sample& sample_;
  std::span<const float> probabilities_;
};

}  // namespace pgmkit::learn::markov
