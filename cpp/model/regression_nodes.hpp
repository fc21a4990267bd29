// The conditional distributions that depend on their parents through a linear predictor.
#pragma once

#include <vector>

#include "kernels/kernels.hpp"
#include "model/conditional.hpp"
#include "model/predictor.hpp"

namespace pgmkit::model {

// Linear Gaussian, or with a split predictor conditional Gaussian.
class NormalNode final : public NormalScoreConditional {
 public:
  // One residual sd for each equation.
  NormalNode(Predictor predictor, std::vector<double> sds);

  std::optional<Moments> moments(const Rows& rows, const count::Axes& family,
                                 std::size_t row) const override;
  // Those of every row in the block, indexed from zero.
  void find_moments(const Rows& rows, const count::Axes& family, count::RowBlock block,
                    Moments* found) const;
  bool fits(const Rows& rows, const count::Axes& family) const override;
  void draw(const Rows& rows, const count::Axes& family, count::RowBlock block, Random random,
            void* values) const override;
  void add_log_probabilities(const Rows& rows, const count::Axes& family, count::RowBlock block,
                             double* totals) const override;
  void normal_scores(const Rows& rows, const count::Axes& family, count::RowBlock block,
                     double* below, double* through) const override;
  void at_normal_scores(const Rows& rows, const count::Axes& family, count::RowBlock block,
                        const double* scores, double* values) const override;

 private:
  struct Spread {
    explicit Spread(double sd);
    double sd, inverse, log_peak;
  };

  // Calls use(row, mean, spread) for each row of the block, in order.
  template <class Use>
  void for_each_row(const Rows& rows, const count::Axes& family, count::RowBlock block,
                    Use use) const;

  Predictor predictor_;
  std::vector<Spread> in_known_group_, in_new_group_;  // by equation
};

// Each state but the first has an equation for its log odds. With two states this is logistic.
class SoftmaxNode final : public Conditional {
 public:
  SoftmaxNode(Predictor predictor, const kernels::Kernels& kernels)
      : predictor_(std::move(predictor)), kernels_(kernels) {}

  bool fits(const Rows& rows, const count::Axes& family) const override;
  void draw(const Rows& rows, const count::Axes& family, count::RowBlock block, Random random,
            void* values) const override;
  void add_log_probabilities(const Rows& rows, const count::Axes& family, count::RowBlock block,
                             double* totals) const override;

 private:
  // The log odds of all later states together against the first. An offset changes only these.
  // Calls see(state, sums) with each equation on the way.
  template <class See>
  BlockReals log_odds(const Rows& rows, const count::Axes& family, count::RowBlock block,
                      See see) const;

  Predictor predictor_;
  const kernels::Kernels& kernels_;
};

class PoissonNode final : public NormalScoreConditional {
 public:
  explicit PoissonNode(Predictor predictor) : predictor_(std::move(predictor)) {}

  bool is_count() const override { return true; }
  std::optional<Moments> moments(const Rows& rows, const count::Axes& family,
                                 std::size_t row) const override;
  bool fits(const Rows& rows, const count::Axes& family) const override;
  void draw(const Rows& rows, const count::Axes& family, count::RowBlock block, Random random,
            void* values) const override;
  void add_log_probabilities(const Rows& rows, const count::Axes& family, count::RowBlock block,
                             double* totals) const override;
  void normal_scores(const Rows& rows, const count::Axes& family, count::RowBlock block,
                     double* below, double* through) const override;
  void at_normal_scores(const Rows& rows, const count::Axes& family, count::RowBlock block,
                        const double* scores, double* values) const override;

 private:
  // Calls use(row, distribution) for each row of the block.
  template <class Use>
  void for_each_row(const Rows& rows, const count::Axes& family, count::RowBlock block,
                    Use use) const;

  Predictor predictor_;
};

}  // namespace pgmkit::model
