#include "learn/score/normality.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <memory>
#include <numbers>
#include <numeric>
#include <vector>

namespace pgmkit::learn::score {
namespace {

class NormalityTest {
 public:
  NormalityTest(const NormalitySample& sample, const kernels::GaussianKernels& kernels)
      : sample_(sample),
        kernels_(kernels),
        rows_(sample.chosen.size()),
        size_(1 / std::inner_product(sample.shares.begin(), sample.shares.end(),
                                     sample.shares.begin(), 0.0)) {
    for (const double share : sample.shares) roots_.push_back(static_cast<float>(std::sqrt(share)));
  }

  bool passes(Worker worker) {
    worker = worker.forking_if(sample_.columns.size() * rows_ >= kMinValuesToFork);
    std::vector<Varying> columns(sample_.columns.size());
    worker.for_each(columns.size(), [&](std::size_t index, Worker) {
      columns[index] = {sample_.columns[index], range_of(sample_.columns[index])};
    });
    std::erase_if(columns, [](const Varying& own) { return !(own.range.low < own.range.high); });
    if (columns.empty()) return true;
    // The paired columns, which are evenly spaced, go first.
    const std::size_t step = (columns.size() - 1) / sample_.max_paired_columns + 1;
    const std::size_t paired = (columns.size() - 1) / step + 1;
    for (std::size_t index = 0; index < paired; ++index) {
      std::swap(columns[index], columns[index * step]);
    }
    const std::size_t panels = (paired - 1) / kColumns + 1;
    // Each thread has a spare panel for the columns that are not paired.
    const auto packed =
        std::make_unique_for_overwrite<Row[]>((panels + worker.thread_count()) * rows_);
    std::atomic<bool> has_failed = false;
    worker.for_each((columns.size() - 1) / kColumns + 1, [&](std::size_t panel, Worker member) {
      if (has_failed) return;
      const auto rest = std::span(columns).subspan(panel * kColumns);
      Row* rows = &packed[(panel < panels ? panel : panels + member.index()) * rows_];
      if (!margins_pass(rest.first(std::min(kColumns, rest.size())),
                        static_cast<double>(columns.size()), rows)) {
        has_failed = true;
      }
    });
    return !has_failed && pairs_pass(std::span(columns).first(paired), packed.get(), worker);
  }

 private:
  static constexpr std::size_t kColumns = kernels::kPanelWidth, kWidth = 2 * kColumns;
  static constexpr std::size_t kMinValuesToFork = 100'000;
  // In standard errors, beyond the greatest that so many tests give by chance. Normal tables of 20
  // to 20,000 rows fail in under 1% of cases.
  static constexpr double kMargin = 2.5;
  // By which the extremes may lie further out, in standard deviations.
  static constexpr double kMarginOfExtremes = 0.5;

  struct Varying {
    const double* values;
    kernels::Range range;
  };
  // A row of a panel: some columns' standardised values, and then their centred absolute values.
  struct alignas(64) Row {
    float values[kWidth];
  };
  using Lanes = std::array<float, kColumns>;

  static double limit(double tests) { return std::sqrt(2 * std::log(tests + 1)) + kMargin; }

  kernels::Range range_of(const double* values) const {
    kernels::Range range{HUGE_VAL, -HUGE_VAL};
    if (sample_.weights == nullptr) kernels_.widen_range(values, sample_.rows, range);
    for (std::size_t row = 0; sample_.weights != nullptr && row < sample_.rows; ++row) {
      if (sample_.weights[row] > 0 && !std::isnan(values[row])) {
        range = {std::min(range.low, values[row]), std::max(range.high, values[row])};
      }
    }
    return range;
  }

  // The weighted sums of some functions of each column. A missing value counts as 0.
  template <std::size_t kSums>
  std::array<Lanes, kSums> sums_of(const Row* panel, auto functions) const {
    std::array<Lanes, kSums> sums{};
    for (std::size_t row = 0; row < rows_; ++row) {
      const float share = roots_[row] * roots_[row];
#pragma GCC unroll 1
      for (std::size_t lane = 0; lane < kColumns; ++lane) {
        const auto terms = functions(panel[row].values[lane], panel[row].values[kColumns + lane]);
        for (std::size_t sum = 0; sum < kSums; ++sum) sums[sum][lane] += share * terms[sum];
      }
    }
    return sums;
  }

  // Tests the extremes, skewness and kurtosis of each column, and fills the panel. Until the end,
  // its second half says which values are observed.
  bool margins_pass(std::span<const Varying> columns, double tests, Row* panel) {
    for (std::size_t lane = 0; lane < kColumns; ++lane) {
      // Mapped onto [-1, 1], any column keeps its digits as floats.
      const auto [values, range] = columns[std::min(lane, columns.size() - 1)];
      const double unit =
          std::ldexp(1.0, -std::max(std::ilogb(std::max(-range.low, range.high)), -1022));
      const double middle = (range.low * unit + range.high * unit) / 2;
      const double factor = 2 / (range.high * unit - range.low * unit);
      std::size_t missing = 0;
      for (std::size_t row = 0; row < rows_; ++row) {
        const double value = values[sample_.chosen[row]];
        const bool is_missing = std::isnan(value);
        panel[row].values[lane] =
            is_missing ? 0 : static_cast<float>((value * unit - middle) * factor);
        panel[row].values[kColumns + lane] = is_missing ? 0.0f : 1.0f;
        missing += is_missing;
      }
      if (missing > 0) has_missing_ = true;
    }
    auto [means, observed] =
        sums_of<2>(panel, [](float x, float seen) { return std::array{x, seen}; });
    for (std::size_t lane = 0; lane < kColumns; ++lane) {
      observed[lane] = std::max(observed[lane], 1e-9f);
      means[lane] /= observed[lane];
    }
    for (Row& row : std::span(panel, rows_)) {
#pragma GCC unroll 1
      for (std::size_t lane = 0; lane < kColumns; ++lane) {
        row.values[lane] -= means[lane] * row.values[kColumns + lane];
      }
    }
    auto [sizes, squares, cubes, fourths] = sums_of<4>(panel, [](float x, float) {
      return std::array{std::abs(x), x * x, x * x * x, x * x * (x * x)};
    });
    Lanes scales, size_scales;
    for (std::size_t lane = 0; lane < kColumns; ++lane) {
      const double seen = observed[lane], variance = squares[lane] / seen;
      const double spread = std::sqrt(variance);
      const double furthest = (1 + std::abs(means[lane])) / spread - kMarginOfExtremes;
      const double skewness =
          cubes[lane] / seen / (variance * spread) * std::sqrt(size_ * seen / 6);
      const double kurtosis = std::log(fourths[lane] / seen / (3 * variance * variance)) *
                              std::sqrt(size_ * seen * 3 / 8);
      if (!(furthest < limit(tests * static_cast<double>(sample_.rows)) &&
            std::abs(skewness) < limit(tests) && std::abs(kurtosis) < limit(tests))) {
        return false;
      }
      sizes[lane] /= observed[lane];
      scales[lane] = static_cast<float>(1 / spread);
      size_scales[lane] = static_cast<float>(1 / spread / std::sqrt(1 - 2 / std::numbers::pi));
    }
    for (std::size_t row = 0; row < rows_; ++row) {
      float* values = panel[row].values;
      const float root = roots_[row];
#pragma GCC unroll 1
      for (std::size_t lane = 0; lane < kColumns; ++lane) {
        values[kColumns + lane] *=
            (std::abs(values[lane]) - sizes[lane]) * size_scales[lane] * root;
        values[lane] *= scales[lane] * root;
      }
    }
    return true;
  }

  // The upper triangle of panels.
  std::vector<float> products(const Row* packed, std::size_t panels, Worker worker) const {
    constexpr std::size_t kRowsAtOnce = 128;  // so that three panels stay in the nearest cache
    const std::size_t stride = panels * kWidth;
    std::vector<float> sums(stride * stride);
    for (std::size_t first = 0; first < rows_; first += kRowsAtOnce) {
      worker.for_each(panels, [&](std::size_t left, Worker) {
        const float* own = packed[left * rows_ + first].values;
        kernels_.multiply_float_strip(own, own, panels - left, rows_ * kWidth, kWidth,
                                      std::min(kRowsAtOnce, rows_ - first),
                                      &sums[left * kWidth * (stride + 1)], stride);
      });
    }
    return sums;
  }

  // In a normal pair, one's size is uncorrelated with the other, and the correlation of the two
  // sizes follows from that of the values.
  bool pairs_pass(std::span<const Varying> columns, Row* packed, Worker worker) const {
    const std::size_t count = columns.size(), panels = (count - 1) / kColumns + 1;
    const std::vector<float> sums = products(packed, panels, worker);
    for (std::size_t column = 0; has_missing_ && column < count; ++column) {
      for (std::size_t row = 0; row < rows_; ++row) {
        packed[column / kColumns * rows_ + row].values[column % kColumns] =
            std::isnan(columns[column].values[sample_.chosen[row]]) ? 0 : roots_[row];
      }
    }
    const auto overlaps = has_missing_ ? products(packed, panels, worker) : std::vector<float>();
    const auto place = [](std::size_t column) { return column + column / kColumns * kColumns; };
    const std::size_t stride = panels * kWidth;
    const double most = limit(2 * static_cast<double>(count * count));
    for (std::size_t a = 0; a < count; ++a) {
      for (std::size_t b = a; b < count; ++b) {
        const std::size_t at = place(a) * stride + place(b), sizes_at = at + kColumns * stride;
        const double overlap = has_missing_ ? std::max(overlaps[at], 1e-9f) : 1;
        const double r = std::clamp(sums[at] / overlap, -1.0, 1.0);
        const double allowed = most * std::sqrt((1 + 2 * r * r) / (size_ * overlap));
        const double curve = std::max(std::abs(sums[at + kColumns]), std::abs(sums[sizes_at]));
        if (!(curve < allowed * overlap)) return false;
        const double of_sizes = sums[sizes_at + kColumns] / overlap;
        if (std::abs(of_sizes) + r * r < allowed) continue;  // no more than r * r is expected
        const double expected =
            (std::sqrt(1 - r * r) + r * std::asin(r) - 1) / (std::numbers::pi / 2 - 1);
        if (!(std::abs(of_sizes - expected) < allowed)) return false;
      }
    }
    return true;
  }

  const NormalitySample& sample_;
  const kernels::GaussianKernels& kernels_;
  const std::size_t rows_;
  const double size_;         // the effective number of rows
  std::vector<float> roots_;  // of their shares
  std::atomic<bool> has_missing_ = false;
};

}  // namespace

bool is_jointly_normal(const NormalitySample& sample, const kernels::GaussianKernels& kernels,
                       Worker worker) {
  return NormalityTest(sample, kernels).passes(worker);
}

}  // namespace pgmkit::learn::score
