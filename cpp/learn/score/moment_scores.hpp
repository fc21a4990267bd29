// The conditional Gaussian scores of a family and all its neighbours, from one pass over the rows.
// It sums raw moments, which lose digits where a fit is nearly exact, and then gives only a bound.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "count/cell_moments.hpp"
#include "learn/score/configurations.hpp"
#include "learn/score/local_scorer.hpp"

namespace pgmkit::learn::score {

// A configuration's regression gets credit only with this many rows beyond its predictors: one for
// the intercept, and one for the variance.
inline constexpr double kMinSpareRows = 2;

class MomentScores {
 public:
  struct Score {
    double value = 0;
    bool is_bound = false;  // from above

    Score& operator+=(Score other) {
      value += other.value;
      is_bound |= other.is_bound;
      return *this;
    }
  };

  // `marginals` has the products of each numeric column alone, over the rows that it learns from.
  MomentScores(const GaussianProblem& problem,
               std::span<const std::optional<count::CrossProducts>> marginals, Worker worker);

  // The scores with each of `changes` added or removed, and last the family's own, which does not
  // depend on `changes`. The child must not be constant.
  std::vector<Score> score(Node child, const Configurations& family, NodeSpan changes, Work& work,
                           Worker worker);

 private:
  struct alignas(128) Scratch {
    count::CellMoments moments;
    std::vector<double> matrix;
  };

  const GaussianProblem& problem_;
  const std::span<const std::optional<count::CrossProducts>> marginals_;
  const count::RowMajorTable table_;
  std::vector<Scratch> scratch_;
};

}  // namespace pgmkit::learn::score
