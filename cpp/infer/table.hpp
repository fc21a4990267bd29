// The conditional distribution that lists a probability for every state of its family.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "infer/conditional.hpp"

namespace pgmkit {

class Table final : public Conditional {
 public:
  // `probabilities` has one row of `states` entries per parent configuration; each sums to one.
  Table(std::span<const double> probabilities, std::uint32_t states);

  bool fits(std::span<const Column> columns, const Axes& family) const override;
  void draw(std::span<const Column> columns, const Axes& family, RowBlock block, Random random,
            void* values) const override;
  void add_log_probabilities(std::span<const Column> columns, const Axes& family, RowBlock block,
                             double* totals) const override;

 private:
  std::uint32_t states_;
  std::vector<double> cumulative_;  // running sums along each row, ending at exactly one
  std::vector<double> logs_;
};

}  // namespace pgmkit
