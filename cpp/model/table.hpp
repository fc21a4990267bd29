// The conditional distribution that lists a probability for every state of its family.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "model/conditional.hpp"

namespace pgmkit::model {

class TableNode final : public Conditional {
 public:
  // `probabilities` has one row of `states` entries per parent configuration; each sums to one.
  TableNode(std::span<const double> probabilities, std::uint32_t states);

  bool fits(const Rows& rows, const count::Axes& family) const override;
  void draw(const Rows& rows, const count::Axes& family, count::RowBlock block, Random random,
            void* values) const override;
  void add_log_probabilities(const Rows& rows, const count::Axes& family, count::RowBlock block,
                             double* totals) const override;

  // As `draw`, given the row of the table for each row of the block.
  void draw_given(const std::uint32_t* configurations, count::RowBlock block, Random random,
                  void* values) const;

  std::span<const double> logs() const { return logs_; }

 private:
  std::uint32_t states_;
  std::vector<double> cumulative_;  // running sums along each row, ending at exactly one
  std::vector<double> logs_;
};

}  // namespace pgmkit::model
