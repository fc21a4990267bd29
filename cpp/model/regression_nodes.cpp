#include "model/regression_nodes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "math/logarithms.hpp"
#include "math/poisson.hpp"
#include "math/variates.hpp"
#include "model/elementwise.hpp"
#include "model/offset_integral.hpp"

namespace pgmkit::model {
namespace {

double logistic(double log_odds) { return 1 / (1 + std::exp(-log_odds)); }

struct Bernoulli {
  bool success;

  double log_at(double log_odds) const { return -math::log_add(0, success ? -log_odds : log_odds); }
  double derivative(double log_odds) const { return success - logistic(log_odds); }
  double curvature(double log_odds) const { return logistic(log_odds) * logistic(-log_odds); }
};

// Without the term -ln(count!).
struct PoissonKernel {
  double count;

  double log_at(double log_mean) const { return count * log_mean - std::exp(log_mean); }
  double derivative(double log_mean) const { return count - std::exp(log_mean); }
  double curvature(double log_mean) const { return std::exp(log_mean); }
};

double log_probability(const auto& likelihood, double sum, const Predictor& predictor,
                       const Rows& rows, std::size_t row) {
  const std::optional<double> offset = predictor.offset(rows, row);
  return offset ? likelihood.log_at(sum + *offset)
                : log_average_over_offset(likelihood, sum, predictor.group_sd());
}

double draw_offset(const Predictor& predictor, const Rows& rows, std::size_t row,
                   math::Variates& variates) {
  const std::optional<double> offset = predictor.offset(rows, row);
  return offset ? *offset : predictor.group_sd() * variates.normal();
}

// Without offsets, a row needs one exponential for each equation and a single logarithm.
void add_log_softmax(const Predictor& predictor, const kernels::Kernels& kernels, const Rows& rows,
                     const count::Axes& family, count::RowBlock block, const auto* codes,
                     double* totals) {
  // `rest` sums the odds of all states but the likeliest so far, against that one.
  BlockReals own, peak, rest, sums, odds;
  for (BlockReals* reals : {&own, &peak, &rest}) std::fill_n(reals->begin(), block.size, 0);
  for (std::size_t equation = 0; equation < predictor.equations(); ++equation) {
    predictor.evaluate(rows, family, block, equation, sums);
    for (std::size_t row = 0; row < block.size; ++row) odds[row] = -std::abs(sums[row] - peak[row]);
    exponentiate(kernels, odds.data(), block.size);
    for (std::size_t row = 0; row < block.size; ++row) {
      const double sum = sums[row], top = peak[row], ratio = odds[row];
      rest[row] = ratio + rest[row] * (sum > top ? ratio : 1);
      peak[row] = top < sum ? sum : top;
    }
    for (std::size_t row = 0; row < block.size; ++row) {
      const double choices[] = {own[row], sums[row]};
      own[row] = choices[codes[row] == equation + 1];
    }
  }
  // The last term restores the digits of a small `rest` that adding one rounds away.
  for (std::size_t row = 0; row < block.size; ++row) {
    odds[row] = 1 + rest[row];
    own[row] -= peak[row];
    rest[row] = (rest[row] - (odds[row] - 1)) / odds[row];
  }
  add_logarithms(kernels, odds.data(), block.size, rest.data());
  for (std::size_t row = 0; row < block.size; ++row) totals[row] += own[row] - rest[row];
}

}  // namespace

NormalNode::Spread::Spread(double spread)
    : sd(spread),
      inverse(1 / spread),
      log_peak(-std::log(spread) - 0.5 * std::log(2 * std::numbers::pi)) {}

NormalNode::NormalNode(Predictor predictor, std::vector<double> sds)
    : predictor_(std::move(predictor)) {
  for (const double sd : sds) {
    in_known_group_.emplace_back(sd);
    in_new_group_.emplace_back(std::hypot(sd, predictor_.group_sd()));
  }
}

bool NormalNode::fits(const Rows& rows, const count::Axes& family) const {
  return predictor_.fits(rows, family) && rows.columns[family.back()].states == 0 &&
         !in_known_group_.empty() && in_known_group_.size() == predictor_.equations();
}

template <class Use>
void NormalNode::for_each_row(const Rows& rows, const count::Axes& family, count::RowBlock block,
                              Use use) const {
  BlockReals means;
  std::array<std::uint32_t, count::kBlockRows> equations;
  std::fill_n(equations.begin(), block.size, 0);
  if (predictor_.is_split()) {
    predictor_.evaluate_split(rows, family, block, equations.data(), means);
  } else {
    predictor_.evaluate(rows, family, block, 0, means);
  }
  if (predictor_.group_sd() == 0 && !predictor_.is_split()) {  // a loop that can use vectors
    const Spread spread = in_known_group_[0];
    for (std::size_t row = 0; row < block.size; ++row) use(row, means[row], spread);
    return;
  }
  for (std::size_t row = 0; row < block.size; ++row) {
    const std::optional<double> offset = predictor_.offset(rows, block.first + row);
    use(row, means[row] + offset.value_or(0),
        (offset ? in_known_group_ : in_new_group_)[equations[row]]);
  }
}

std::optional<Moments> NormalNode::moments(const Rows& rows, const count::Axes& family,
                                           std::size_t row) const {
  Moments found{};
  find_moments(rows, family, {row, 1}, &found);
  return found;
}

void NormalNode::find_moments(const Rows& rows, const count::Axes& family, count::RowBlock block,
                              Moments* found) const {
  for_each_row(rows, family, block, [&](std::size_t row, double mean, const Spread& spread) {
    found[row] = {mean, spread.sd};
  });
}

void NormalNode::draw(const Rows& rows, const count::Axes& family, count::RowBlock block,
                      Random random, void* values) const {
  math::Variates variates(random);
  double* const numbers = static_cast<double*>(values) + block.first;
  for_each_row(rows, family, block, [&](std::size_t row, double mean, const Spread& spread) {
    numbers[row] = mean + spread.sd * variates.normal();
  });
}

void NormalNode::add_log_probabilities(const Rows& rows, const count::Axes& family,
                                       count::RowBlock block, double* totals) const {
  const double* const numbers = rows.numbers(family.back(), block);
  for_each_row(rows, family, block, [&](std::size_t row, double mean, const Spread& spread) {
    const double distance = (numbers[row] - mean) * spread.inverse;
    totals[row] += spread.log_peak - distance * distance / 2;
  });
}

void NormalNode::normal_scores(const Rows& rows, const count::Axes& family, count::RowBlock block,
                               double* below, double* through) const {
  const double* const numbers = rows.numbers(family.back(), block);
  for_each_row(rows, family, block, [&](std::size_t row, double mean, const Spread& spread) {
    below[row] = through[row] = (numbers[row] - mean) * spread.inverse;
  });
}

void NormalNode::at_normal_scores(const Rows& rows, const count::Axes& family,
                                  count::RowBlock block, const double* scores,
                                  double* values) const {
  for_each_row(rows, family, block, [&](std::size_t row, double mean, const Spread& spread) {
    values[row] = mean + spread.sd * scores[row];
  });
}

bool SoftmaxNode::fits(const Rows& rows, const count::Axes& family) const {
  return predictor_.fits(rows, family) && !predictor_.is_split() &&
         rows.columns[family.back()].states == predictor_.equations() + 1;
}

template <class See>
BlockReals SoftmaxNode::log_odds(const Rows& rows, const count::Axes& family, count::RowBlock block,
                                 See see) const {
  BlockReals total, sums;
  std::fill_n(total.begin(), block.size, -std::numeric_limits<double>::infinity());
  for (std::size_t equation = 0; equation < predictor_.equations(); ++equation) {
    predictor_.evaluate(rows, family, block, equation, sums);
    see(equation + 1, sums);
    for (std::size_t row = 0; row < block.size; ++row) {
      total[row] = equation == 0 ? sums[row] : math::log_add(total[row], sums[row]);
    }
  }
  return total;
}

void SoftmaxNode::draw(const Rows& rows, const count::Axes& family, count::RowBlock block,
                       Random random, void* values) const {
  math::Variates variates(random);
  const BlockReals odds = log_odds(rows, family, block, [](std::size_t, const BlockReals&) {});
  rows.columns[family.back()].visit([&]<class Code>(const Code*) {
    Code* const codes = static_cast<Code*>(values) + block.first;
    BlockReals rest, sums;  // `rest` is uniform again, in the rows that pass the first state
    for (std::size_t row = 0; row < block.size; ++row) {
      const double offset = draw_offset(predictor_, rows, block.first + row, variates);
      rest[row] = variates.uniform() / logistic(odds[row] + offset);
      codes[row] = rest[row] < 1;
    }
    for (std::size_t state = 1; state < predictor_.equations(); ++state) {
      predictor_.evaluate(rows, family, block, state - 1, sums);
      for (std::size_t row = 0; row < block.size; ++row) {
        if (codes[row] != state) continue;
        rest[row] -= std::exp(sums[row] - odds[row]);
        if (rest[row] >= 0) ++codes[row];
      }
    }
  });
}

void SoftmaxNode::add_log_probabilities(const Rows& rows, const count::Axes& family,
                                        count::RowBlock block, double* totals) const {
  rows.columns[family.back()].visit([&](const auto* column) {
    const auto* const codes = column + block.first;
    if (predictor_.group_sd() == 0) {
      return add_log_softmax(predictor_, kernels_, rows, family, block, codes, totals);
    }
    BlockReals own;
    std::fill_n(own.begin(), block.size, 0);
    const BlockReals odds =
        log_odds(rows, family, block, [&](std::size_t state, const BlockReals& sums) {
          for (std::size_t row = 0; row < block.size; ++row) {
            own[row] = codes[row] == state ? sums[row] : own[row];
          }
        });
    for (std::size_t row = 0; row < block.size; ++row) {
      const bool later = codes[row] != 0;
      totals[row] +=
          log_probability(Bernoulli{later}, odds[row], predictor_, rows, block.first + row) +
          (later ? own[row] - odds[row] : 0);
    }
  });
}

bool PoissonNode::fits(const Rows& rows, const count::Axes& family) const {
  return predictor_.fits(rows, family) && !predictor_.is_split() &&
         rows.columns[family.back()].states == 0 && predictor_.equations() == 1;
}

std::optional<Moments> PoissonNode::moments(const Rows& rows, const count::Axes& family,
                                            std::size_t row) const {
  BlockReals sums;
  predictor_.evaluate(rows, family, {row, 1}, 0, sums);
  const std::optional<double> offset = predictor_.offset(rows, row);
  const double variance = offset ? 0 : predictor_.group_sd() * predictor_.group_sd();
  const double mean = std::exp(sums[0] + offset.value_or(variance / 2));  // of a log-normal
  return Moments{mean, std::sqrt(mean * (1 + mean * std::expm1(variance)))};
}

void PoissonNode::draw(const Rows& rows, const count::Axes& family, count::RowBlock block,
                       Random random, void* values) const {
  math::Variates variates(random);
  BlockReals sums;
  predictor_.evaluate(rows, family, block, 0, sums);
  double* const counts = static_cast<double*>(values) + block.first;
  for (std::size_t row = 0; row < block.size; ++row) {
    const double offset = draw_offset(predictor_, rows, block.first + row, variates);
    counts[row] = variates.poisson(std::exp(sums[row] + offset));
  }
}

void PoissonNode::add_log_probabilities(const Rows& rows, const count::Axes& family,
                                        count::RowBlock block, double* totals) const {
  BlockReals sums;
  predictor_.evaluate(rows, family, block, 0, sums);
  const double* const counts = rows.numbers(family.back(), block);
  for (std::size_t row = 0; row < block.size; ++row) {
    totals[row] += log_probability(PoissonKernel{counts[row]}, sums[row], predictor_, rows,
                                   block.first + row) -
                   math::log_factorial(counts[row]);
  }
}

template <class Use>
void PoissonNode::for_each_row(const Rows& rows, const count::Axes& family, count::RowBlock block,
                               Use use) const {
  BlockReals sums;
  predictor_.evaluate(rows, family, block, 0, sums);
  for (std::size_t row = 0; row < block.size; ++row) {
    const std::optional<double> offset = predictor_.offset(rows, block.first + row);
    use(row,
        math::PoissonLogNormal{sums[row] + offset.value_or(0), offset ? 0 : predictor_.group_sd()});
  }
}

void PoissonNode::normal_scores(const Rows& rows, const count::Axes& family, count::RowBlock block,
                                double* below, double* through) const {
  const double* const numbers = rows.numbers(family.back(), block);
  for_each_row(rows, family, block, [&](std::size_t row, math::PoissonLogNormal distribution) {
    below[row] = distribution.normal_score(std::ceil(numbers[row]) - 1);
    through[row] = distribution.normal_score(numbers[row]);
  });
}

void PoissonNode::at_normal_scores(const Rows& rows, const count::Axes& family,
                                   count::RowBlock block, const double* scores,
                                   double* values) const {
  for_each_row(rows, family, block, [&](std::size_t row, math::PoissonLogNormal distribution) {
    values[row] = distribution.at_normal_score(scores[row]);
  });
}

}  // namespace pgmkit::model
