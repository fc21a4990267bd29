#include "learn/score/moment_scores.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "learn/score/normal_score.hpp"

namespace pgmkit::learn::score {
namespace {

using count::moment_count;
using count::moment_index;

// Rounding changes a residual variance by about 1e-15 of itself, over the determinant of the scaled
// moments. The log-likelihood multiplies that by the rows, so this keeps its error near 1e-6, or
// in a larger cell near 1e-10 a row.
constexpr double kMinDeterminantPerRow = 1e-9, kFewRows = 10, kManyRows = 1e4;
// Cells are shared among threads in batches of this many rows, or an eighth of them if that is
// more.
constexpr std::size_t kMinRowsInBatch = 1024, kMaxBatches = 8;

// The log-likelihood of a cell, from moments whose last column is the standardised child.
class CellLikelihood {
 public:
  CellLikelihood(const count::CrossProducts& marginal, std::vector<double>& space)
      : per_row_(normal_log_likelihood(marginal.weight(), marginal.log_squares(0)) /
                 marginal.weight()),
        space_(space) {}

  MomentScores::Score operator()(const double* moments, std::size_t predictors) const {
    const std::size_t last = predictors + 1;
    const double weight = moments[0];
    if (weight < static_cast<double>(predictors) + kMinSpareRows) {
      const double value = weight * per_row_ + (weight - moments[moment_index(last, last)]) / 2;
      return std::isnan(value) ? MomentScores::Score{HUGE_VAL, true} : MomentScores::Score{value};
    }
    const double squares = predictors == 0   ? residual_squares<2>(moments, 2)
                           : predictors == 1 ? residual_squares<3>(moments, 3)
                           : predictors == 2 ? residual_squares<4>(moments, 4)
                           : predictors == 3 ? residual_squares<5>(moments, 5)
                                             : residual_squares<0>(moments, last + 1);
    const bool is_reliable = squares > 100 * math::kCollinearShare * weight;
    const double variance = is_reliable ? squares / weight : math::kCollinearShare;
    return {weight * (per_row_ - std::log(variance) / 2), !is_reliable};
  }

  // Without the predictor at this place, counted from 0.
  MomentScores::Score without(const double* moments, std::size_t predictors,
                              std::size_t place) const {
    std::vector<double> rest;
    for (std::size_t a = 0; a < predictors + 2; ++a) {
      for (std::size_t b = 0; b <= a; ++b) {
        if (a != place + 1 && b != place + 1) rest.push_back(moments[moment_index(a, b)]);
      }
    }
    return (*this)(rest.data(), predictors - 1);
  }

 private:
  // The last pivot of Gaussian elimination, or 0 if rounding may have spoilt it. A size that is
  // known in advance lets the compiler unroll the loops.
  template <std::size_t kSize>
  double residual_squares(const double* moments, std::size_t given_size) const {
    const std::size_t size = kSize > 0 ? kSize : given_size;
    double fixed[moment_index(kSize, 0) + 1];
    if (kSize == 0) space_.resize(moment_index(size, 0));
    double* left = kSize > 0 ? fixed : space_.data();
    std::copy_n(moments, moment_index(size, 0), left);
    double pivots = 1, least = kMinDeterminantPerRow * std::clamp(moments[0], kFewRows, kManyRows);
    for (std::size_t k = 0; k + 1 < size; ++k) {
      const double inverse = 1 / left[moment_index(k, k)];
      for (std::size_t a = k + 1; a < size; ++a) {
        const double factor = left[moment_index(a, k)] * inverse;
        for (std::size_t b = k + 1; b <= a; ++b) {
          left[moment_index(a, b)] -= factor * left[moment_index(b, k)];
        }
      }
      pivots *= left[moment_index(k + 1, k + 1)];
      least *= moments[moment_index(k + 1, k + 1)];
      if (!(pivots > least && std::isnormal(pivots))) return 0;
    }
    return left[moment_index(size - 1, size - 1)];
  }

  double per_row_;  // of the child with no parents
  std::vector<double>& space_;
};

// The first cell of each batch, and then the end.
std::vector<std::size_t> batches_of(std::span<const count::RowSet> cells, std::size_t all_rows) {
  std::vector<std::size_t> starts{0};
  for (std::size_t cell = 0, rows = 0; cell < cells.size(); ++cell) {
    rows += cells[cell].size;
    if (rows < std::max(kMinRowsInBatch, all_rows / kMaxBatches) && cell + 1 < cells.size())
      continue;
    starts.push_back(cell + 1);
    rows = 0;
  }
  return starts;
}

// The log-likelihood without a categorical parent, from the sums of the cells that differ only in
// it.
MomentScores::Score pooled(const GaussianProblem& problem, const Configurations& family,
                           Node removed, std::span<const double> moments,
                           const CellLikelihood& likelihood) {
  const auto precedes = [&](std::size_t a, std::size_t b) {
    for (const Node parent : family.categorical) {
      if (parent == removed) continue;
      const int difference = problem.columns[parent].categories.visit([&](const auto* codes) {
        return codes[family.cells[a].row(0)] - codes[family.cells[b].row(0)];
      });
      if (difference != 0) return difference < 0;
    }
    return false;
  };
  std::vector<std::size_t> order(family.cells.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, precedes);
  MomentScores::Score total;
  std::vector<double> sum(moment_count(family.numeric.size() + 1));
  for (std::size_t index = 0; index < order.size(); ++index) {
    for (std::size_t k = 0; k < sum.size(); ++k) sum[k] += moments[order[index] * sum.size() + k];
    if (index + 1 < order.size() && !precedes(order[index], order[index + 1])) continue;
    total += likelihood(sum.data(), family.numeric.size());
    std::ranges::fill(sum, 0);
  }
  return total;
}

}  // namespace

MomentScores::MomentScores(const GaussianProblem& problem,
                           std::span<const std::optional<count::CrossProducts>> marginals,
                           Worker worker)
    : problem_(problem),
      marginals_(marginals),
      table_(problem.columns, problem.rows, marginals, worker),
      scratch_(worker.thread_count()) {}

std::vector<MomentScores::Score> MomentScores::score(Node child, const Configurations& family,
                                                     NodeSpan changes, Work& work, Worker worker) {
  NodeSet columns = family.numeric, additions;
  columns.push_back(child);
  std::size_t fits_in_cell = 1;
  for (const Node node : changes) {
    if (contains(family.numeric, node) || contains(family.categorical, node)) continue;
    additions.push_back(node);
    fits_in_cell += problem_.columns[node].term_count() + 1;
  }
  const std::size_t predictors = family.numeric.size(), size = moment_count(columns.size());
  const std::vector<std::size_t> starts = batches_of(family.cells, problem_.rows);
  std::vector<std::vector<Score>> by_batch(starts.size() - 1);
  std::vector<double> by_cell(family.cells.size() * size);

  const auto score_batch = [&](std::size_t batch, Worker member) {
    Scratch& own = scratch_[member.index()];
    const CellLikelihood likelihood(*marginals_[child], own.matrix);
    std::vector<Score> scores(changes.size() + 1);
    own.moments.prepare(table_, columns, additions);
    for (std::size_t cell = starts[batch]; cell < starts[batch + 1]; ++cell) {
      if (cell % 64 == 63) member.checkpoint();
      own.moments.sum(family.cells[cell], *problem_.kernels->gaussian, member);
      std::copy_n(own.moments.total(), size, &by_cell[cell * size]);
      scores.back() += likelihood(own.moments.total(), predictors);
      for (std::size_t index = 0; index < changes.size(); ++index) {
        const Node node = changes[index];
        const std::size_t place = std::ranges::find(family.numeric, node) - family.numeric.begin();
        if (place < predictors) {
          scores[index] += likelihood.without(own.moments.total(), predictors, place);
        } else if (problem_.columns[node].is_numeric()) {
          scores[index] += likelihood(own.moments.with(node), predictors + 1);
        } else if (!contains(family.categorical, node)) {
          const double* moments = own.moments.by_state(node);
          for (std::size_t state = 0; state < problem_.columns[node].categories.states; ++state) {
            scores[index] += likelihood(moments + state * own.moments.stride(), predictors);
          }
        }
      }
    }
    by_batch[batch] = std::move(scores);
  };
  worker.forking_if(!additions.empty()).for_each(by_batch.size(), score_batch);
  work += (problem_.rows * (32 + size * (4 + additions.size() / 2))) / 16 +
          family.cells.size() * fits_in_cell * (10 + 2 * size);

  std::vector<Score> scores(changes.size() + 1);
  for (const std::vector<Score>& batch : by_batch) {
    for (std::size_t index = 0; index < scores.size(); ++index) scores[index] += batch[index];
  }
  const CellLikelihood likelihood(*marginals_[child], scratch_[worker.index()].matrix);
  for (std::size_t index = 0; index < changes.size(); ++index) {
    const Node node = changes[index];
    const count::MixedColumn& column = problem_.columns[node];
    if (column.is_numeric()) {
      const bool goes = contains(family.numeric, node);
      scores[index].value -= family.penalty(goes ? predictors - 1 : predictors + 1);
    } else if (contains(family.categorical, node)) {
      scores[index] = pooled(problem_, family, node, by_cell, likelihood);
      scores[index].value -= family.penalty(predictors, 1.0 / column.categories.states);
    } else {
      scores[index].value -= family.penalty(predictors, column.categories.states);
    }
  }
  scores.back().value -= family.penalty(predictors);
  return scores;
}

}  // namespace pgmkit::learn::score
