// The linear part of a regression node: a weighted sum of its parents, plus its group's offset.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "model/conditional.hpp"

namespace pgmkit::model {

using BlockReals = std::array<double, count::kBlockRows>;

class Predictor {
 public:
  // A numeric parent has no states. Each equation's coefficients are the intercept, then for each
  // parent a slope, or an effect for each state but the first. With `split`, categorical parents
  // have no coefficients: there is instead an equation for each of their configurations.
  // Throws std::invalid_argument if the sizes do not agree.
  Predictor(std::vector<std::uint32_t> parent_states, std::vector<double> coefficients, bool split,
            double group_sd, std::vector<double> group_offsets);

  std::size_t equations() const { return coefficients_.size() / terms_; }
  bool is_split() const { return split_; }
  double group_sd() const { return group_sd_; }
  bool fits(const Rows& rows, const count::Axes& family) const;

  // One equation in every row of the block, without the offsets. Not for a split predictor.
  void evaluate(const Rows& rows, const count::Axes& family, count::RowBlock block,
                std::size_t equation, BlockReals& sums) const;
  // The equation that each row's categorical parents choose, and its value.
  void evaluate_split(const Rows& rows, const count::Axes& family, count::RowBlock block,
                      std::uint32_t* chosen, BlockReals& sums) const;

  // Empty if the row's group is new, so that its offset is normal with `group_sd`.
  std::optional<double> offset(const Rows& rows, std::size_t row) const {
    if (group_sd_ == 0) return 0.0;
    if (rows.groups == nullptr || rows.groups[row] >= group_offsets_.size()) return std::nullopt;
    return group_offsets_[rows.groups[row]];
  }

 private:
  std::vector<std::uint32_t> parent_states_;
  std::vector<double> coefficients_;
  bool split_;
  double group_sd_;  // zero without random intercepts
  std::vector<double> group_offsets_;
  std::size_t terms_ = 1;
};

}  // namespace pgmkit::model
