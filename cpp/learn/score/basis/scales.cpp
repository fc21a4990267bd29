#include "learn/score/basis/scales.hpp"

#include <algorithm>
#include <cmath>

namespace pgmkit::learn::score::basis {
namespace {

// Rating scales and counts in real tables keep three quarters or more of their dependence in their
// order. Codes of three states keep half by chance, and those of more states less.
constexpr double kMinShareInOrder = 0.7;
constexpr std::size_t kMaxContrastsInInteractions = 4;
// A number goes with the rest of the table unless the other scale gains this many times as much.
// In linear data, skewed noise alone can double the gain of the normal scores.
constexpr double kAdvantageOfValues = 1.5, kAdvantageOfRanks = 3;
// The table goes by raw values if they gain this share of what the normal scores do, and leave at
// most this many times their curvature. Linear data with exponential noise meets both.
constexpr double kMinShareOfGain = 0.7, kMaxTimesCurvature = 1.2;
// A table is nearly linear if curves add at most this share to what its lines gain. Exponential
// noise gives up to 0.03, and two thirds of the real tables that go by raw values give more.
constexpr double kMaxShareInCurves = 0.05, kNegligibleShare = 0.002;
// With strongly skewed noise, a table with some curves still does better as a nearly linear one.
// That takes the first share of its lines' gain in straight pairs, the second in straight pairs
// with skewed noise, and at most this many times the curvature of the normal scores. Chosen on 420
// simulated tables, and so that hardly any of 251 real tables qualifies.
constexpr double kMinShareStraight = 0.5, kMinShareSkewed = 0.25, kMaxTimesCurvatureIfSkewed = 2;
// Skewed residuals of real tables mostly grow with the parent, and those of additive noise do not.
constexpr double kMinSkewness = 0.75, kMaxCorrelationOfSpread = 0.1;
constexpr std::size_t kMaxLinesExamined = 256;  // about a millisecond
// Codes with no more states lose little as plain labels.
constexpr std::size_t kMaxContrastsOfLabel = 5;

// What a number on this scale gains from each other column by itself, on that one's better scale.
double dependence(const Basis& basis, const Moments& moments, Penalty penalty, const Column& column,
                  const Response& scale) {
  const auto net_gain = [&](const Block& theirs) {
    const double entropy = scale.entropies[0];
    const double gain =
        moments.rows * gain_per_row(1 - squares(moments, scale.block, theirs), entropy) -
        penalty.block(static_cast<double>(theirs.terms.size()), penalty.per_arc) - penalty.per_arc;
    if (gain <= 0) return 0.0;
    const double tails = scale.block.tails * theirs.tails;
    return gain > penalty.coincidence(tails, entropy, penalty.per_arc) ? gain : 0;
  };
  double sum = 0;
  for (const Column& other : basis.columns) {
    if (&other == &column) continue;
    const bool has_raw = other.source.is_numeric() && other.alternative;
    sum += std::max(net_gain(other.lead), has_raw ? net_gain(other.alternative->block) : 0);
  }
  return sum;
}

// A regression of one number's raw values on another's, to which a curve adds little.
struct Line {
  Term child, parent;
  double gain;
};

// Summed over the linked pairs of numbers, by normal scores and by raw values.
struct Gains {
  double of_lines[2] = {}, of_curves[2] = {};  // the latter beyond the lines, and beyond chance
  std::vector<Line> straight;
};

// With skewed noise a linear dependence is straight in one direction only, so the better counts.
Gains gains_of_pairs(const Basis& basis, const Moments& moments, Penalty penalty, Worker worker) {
  std::vector<const Column*> numbers;
  Terms scales;  // each number's normal scores, and its raw values
  for (const Column& column : basis.columns) {
    if (!column.source.is_numeric() || !column.alternative) continue;
    numbers.push_back(&column);
    scales.insert(scales.end(), {column.lead.terms[0], column.alternative->block.terms[0]});
  }
  std::vector<std::vector<double>> explained;  // by the curve of one number, of each scale
  Factor factor;
  for (const Column* column : numbers) {
    worker.checkpoint();
    factor.terms = scales;
    for (Term term = 0; term < column->size(); ++term) factor.terms.push_back(column->first + term);
    factor.reset(moments);
    for (std::size_t place = scales.size(); place < factor.terms.size(); ++place)
      factor.pivot(place);
    explained.emplace_back();
    for (std::size_t place = 0; place < scales.size(); ++place) {
      explained.back().push_back(1 - factor.covariance(place, place));
    }
  }
  const double linked = 2 * (penalty.per_block + penalty.per_arc) / moments.rows;
  Gains sums;
  for (std::size_t a = 0; a < numbers.size(); ++a) {
    for (std::size_t b = 0; b < a; ++b) {
      if (std::pow(moments.row(scales[2 * a])[scales[2 * b]], 2) < linked) continue;
      for (const std::size_t scale : {0, 1}) {
        const double line = std::pow(moments.row(scales[2 * a + scale])[scales[2 * b + scale]], 2);
        const double curve = std::min(explained[a][2 * b + scale], explained[b][2 * a + scale]);
        const double by_line = moments.rows * gain_per_row(1 - line, -kNoScore);
        const double by_curve = moments.rows * gain_per_row(1 - curve, -kNoScore);
        sums.of_lines[scale] += by_line;
        const double bend = by_curve - by_line - penalty.block(numbers[a]->size() - 1);
        sums.of_curves[scale] += std::max(bend, 0.0);
        if (scale == 0 || bend > kMaxShareInCurves * by_line) continue;
        Line straight{scales[2 * a + 1], scales[2 * b + 1], by_line};
        if (curve == explained[a][2 * b + 1]) std::swap(straight.child, straight.parent);
        sums.straight.push_back(straight);
      }
    }
  }
  return sums;
}

// Whether the residuals are skewed, and their size is unrelated to the parent.
bool has_skewed_noise(const SampledRows& rows, const Line& line) {
  const Moments& moments = rows.moments();
  const double slope = moments.row(line.child)[line.parent] * moments.scales[line.parent] /
                       moments.scales[line.child];
  const std::span<const double> y = rows.values(line.child), x = rows.values(line.parent);
  double total = 0, sizes = 0, squares = 0, cubes = 0, sizes_by_x = 0, squares_of_x = 0;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const double residual = y[row] - slope * x[row], weight = rows.weights()[row];
    total += weight;
    sizes += weight * std::abs(residual);
    squares += weight * residual * residual;
    cubes += weight * residual * residual * residual;
    sizes_by_x += weight * std::abs(residual) * x[row];
    squares_of_x += weight * x[row] * x[row];
  }
  const double squares_of_sizes = std::max(squares - sizes * sizes / total, 0.0);
  return std::abs(cubes) > kMinSkewness * squares * std::sqrt(squares / total) &&
         std::abs(sizes_by_x) <
             kMaxCorrelationOfSpread * std::sqrt(squares_of_sizes * squares_of_x);
}

// Shares of the pairs decide, since a few strong curves would dominate a sum of curvatures.
bool is_mostly_lines_with_skewed_noise(const SampledRows& rows, const Gains& pairs) {
  double straight = 0, examined = 0, skewed = 0;
  for (const Line& line : pairs.straight) straight += line.gain;
  if (straight <= kMinShareStraight * pairs.of_lines[1]) return false;
  const std::size_t step = pairs.straight.size() / kMaxLinesExamined + 1;
  for (std::size_t index = 0; index < pairs.straight.size(); index += step) {
    const Line& line = pairs.straight[index];
    examined += line.gain;
    if (has_skewed_noise(rows, line)) skewed += line.gain;
  }
  return skewed / examined * straight > kMinShareSkewed * pairs.of_lines[1];
}

bool follows_order(const Basis& basis, const Moments& moments, Penalty penalty,
                   const Column& column) {
  const Block& contrasts = column.alternative->block;
  double in_order = 0, outside = 0;
  for (const Column& other : basis.columns) {
    if (&other == &column) continue;
    const auto net_gain = [&](double explained, std::size_t terms) {
      const auto both = static_cast<double>(terms * other.lead.terms.size());
      return std::max(moments.rows / 2 * explained - penalty.block(both), 0.0);
    };
    const double by_order = squares(moments, column.lead, other.lead);
    in_order += net_gain(by_order, 1);
    outside +=
        net_gain(squares(moments, contrasts, other.lead) - by_order, contrasts.terms.size() - 1);
  }
  return outside <= penalty.per_arc || in_order >= kMinShareInOrder * (in_order + outside);
}

void find_correlates(Basis& basis, const Moments& moments, Penalty penalty, Worker worker) {
  for (Column& column : basis.columns) {
    worker.checkpoint();
    for (Node node = 0; node < basis.columns.size(); ++node) {
      const Block& theirs = basis.columns[node].lead;
      const auto terms = static_cast<double>(column.lead.terms.size() * theirs.terms.size());
      const double cost = penalty.block(terms, penalty.per_arc) + penalty.per_arc;
      if (moments.rows / 2 * squares(moments, column.lead, theirs) > cost) {
        column.correlates.push_back(node);
      }
    }
  }
}

}  // namespace

void choose_scales(Basis& basis, const SampledRows& rows, Penalty penalty, Worker worker) {
  const Moments& moments = rows.moments();
  std::vector<double> by_ranks(basis.columns.size()), by_values(by_ranks);
  double ranks_in_all = 0, values_in_all = 0;
  for (Node node = 0; node < basis.columns.size(); ++node) {
    worker.checkpoint();
    Column& column = basis.columns[node];
    if (!column.alternative) continue;
    if (column.source.is_numeric()) {
      ranks_in_all += by_ranks[node] =
          dependence(basis, moments, penalty, column, column.responses[0]);
      values_in_all += by_values[node] =
          dependence(basis, moments, penalty, column, *column.alternative);
    } else if (!follows_order(basis, moments, penalty, column)) {
      column.is_ordered = false;
      if (column.alternative->block.terms.size() <= kMaxContrastsOfLabel) {
        column.lead = column.alternative->block;
        column.optional.clear();
        column.responses.clear();
      }
      column.responses.push_back(*column.alternative);
      column.factors = column.alternative->block.terms;
      column.factors.resize(std::min(column.factors.size(), kMaxContrastsInInteractions));
    }
  }
  const Gains pairs = gains_of_pairs(basis, moments, penalty, worker);
  const double negligible = kNegligibleShare * pairs.of_lines[1];
  const auto values_suit = [&](double times_curvature) {
    return values_in_all >= kMinShareOfGain * ranks_in_all &&
           pairs.of_curves[1] <= times_curvature * pairs.of_curves[0] + negligible;
  };
  basis.is_nearly_linear =
      (values_suit(kMaxTimesCurvature) &&
       pairs.of_curves[1] <= kMaxShareInCurves * pairs.of_lines[1]) ||
      (values_suit(kMaxTimesCurvatureIfSkewed) && is_mostly_lines_with_skewed_noise(rows, pairs));
  const bool is_raw = basis.is_nearly_linear || values_suit(kMaxTimesCurvature);
  const double needed = is_raw ? 1 / kAdvantageOfRanks : kAdvantageOfValues;
  for (Node node = 0; node < basis.columns.size(); ++node) {
    if (by_values[node] <= needed * by_ranks[node]) continue;
    Column& column = basis.columns[node];
    column.responses = {*column.alternative};
    column.lead = column.alternative->block;
    column.factors = column.lead.terms;
  }
  if (basis.is_nearly_linear) find_correlates(basis, moments, penalty, worker);
}

}  // namespace pgmkit::learn::score::basis
