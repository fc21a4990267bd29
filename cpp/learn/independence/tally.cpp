#include "learn/independence/tally.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace pgmkit::learn::independence {
namespace {

// From this mean on, a series gives a cell's share to within a percent.
constexpr double kMinMeanForSeries = 5;
constexpr std::size_t kMaxSummed = 48;

const auto kCountLogCount = [] {
  std::array<double, kMaxSummed> terms{};
  for (std::size_t n = 2; n < terms.size(); ++n) {
    terms[n] = static_cast<double>(n) * std::log(static_cast<double>(n));
  }
  return terms;
}();

// The mean of 2 n ln(n / mean) for a cell's count n, which given its margins is hypergeometric.
double mean_of_cell(double row, double column, double total) {
  const double mean = row * column / total;
  if (mean >= kMinMeanForSeries) {
    const double p = row / total, q = column / total;
    const double dispersion = (1 - p) * (1 - q) * total / (total - 1);
    return dispersion * (1 + (dispersion / 2 - (1 - 2 * p) * (1 - 2 * q) / 3) / mean);
  }
  const double rest = total - row - column, most = std::min({row, column, kMaxSummed - 1.0});
  double chance = 1, chances = 0, sum = 0;
  for (double n = std::max(0.0, -rest); n <= most && chance > 1e-6 * chances; ++n) {
    chances += chance;
    sum += chance * kCountLogCount[static_cast<std::size_t>(n)];
    chance *= (row - n) * (column - n) / ((n + 1) * (rest + n + 1));
  }
  return 2 * (sum / chances - mean * std::log(mean));
}

}  // namespace

void Tally::start(TableStatistic kind, std::uint32_t x_states, std::uint32_t y_states,
                  double all_strata) {
  kind_ = kind;
  x_.totals.assign(x_states, 0);
  y_.totals.assign(y_states, 0);
  statistic_ = df_ = rows_ = 0;
  plain_df_ = (x_states - 1.0) * (y_states - 1.0) * std::min(all_strata, 1e290);
}

void Tally::add_table(const DenseCounts& table) {
  for (std::size_t stratum = 0; stratum < table.strata; ++stratum) {
    const double* counts = table.counts + stratum * table.stratum_stride;
    for (std::uint32_t x = 0; x < x_.totals.size(); ++x) {
      for (std::uint32_t y = 0; y < y_.totals.size(); ++y) {
        const double count = counts[x * table.x_stride + y * table.y_stride];
        if (count > 0) add_cell(x, y, count);
      }
    }
    if (!cells_.empty()) end_stratum();
  }
}

void Tally::end_stratum() {
  double total = 0;
  for (const std::uint32_t x : x_.seen) total += x_.totals[x];
  rows_ += total;
  if (x_.seen.size() > 1 && y_.seen.size() > 1) {
    statistic_ += stratum_statistic(total);
    df_ += kind_ == TableStatistic::g2_calibrated
               ? stratum_mean()
               : static_cast<double>((x_.seen.size() - 1) * (y_.seen.size() - 1));
  }
  cells_.clear();
  x_.clear();
  y_.clear();
}

double Tally::stratum_statistic(double total) const {
  const bool is_pearson = kind_ == TableStatistic::chi2 || kind_ == TableStatistic::chi2_adjusted;
  double sum = 0;
  for (const auto& [x, y, count] : cells_) {
    const double ratio = count / x_.totals[x] * (total / y_.totals[y]);
    sum += count * (is_pearson ? ratio - 1 : 2 * std::log(ratio));
  }
  return sum;
}

double Tally::stratum_mean() {
  const double x_total = x_.list_sizes(), total = std::max(x_total, y_.list_sizes());
  double sum = 0;
  for (const auto& [row, rows] : x_.sizes) {
    for (const auto& [column, columns] : y_.sizes) {
      sum += rows * columns * mean_of_cell(row, column, total);
    }
  }
  return sum;
}

// Real weights are rounded. With many states, few sizes differ, which bounds the work on pairs.
double Tally::Margin::list_sizes() {
  constexpr std::size_t kManyStates = 8;
  if (seen.size() > kManyStates) std::ranges::sort(seen, {}, [&](auto s) { return totals[s]; });
  sizes.clear();
  double sum = 0;
  for (const std::uint32_t state : seen) {
    const double size = std::max(1.0, std::floor(totals[state] + 0.5));
    if (sizes.empty() || sizes.back().first != size) sizes.emplace_back(size, 0);
    ++sizes.back().second;
    sum += size;
  }
  return sum;
}

void Tally::Margin::clear() {
  for (const std::uint32_t state : seen) totals[state] = 0;
  seen.clear();
}

Answer Tally::answer() const {
  if (kind_ == TableStatistic::g2 || kind_ == TableStatistic::chi2) {
    Answer answer = chi_square_answer(statistic_, plain_df_, rows_);
    answer.has_variation = df_ > 0;
    return answer;
  }
  // Below one degree of freedom, the likeliest table would look surprising.
  return chi_square_answer(statistic_, df_ > 0 ? std::max(df_, 1.0) : 0, rows_);
}

}  // namespace pgmkit::learn::independence
