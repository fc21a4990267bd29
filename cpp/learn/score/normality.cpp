#include "learn/score/normality.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cmath>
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
    std::vector<std::vector<Row>> scratch(worker.thread_count());
    std::atomic<bool> has_failed = false;
    worker.for_each((columns.size() - 1) / kColumns + 1, [&](std::size_t panel, Worker member) {
      if (has_failed) return;
      const auto rest = std::span(columns).subspan(panel * kColumns);
      scratch[member.index()].resize(rows_);
      if (!margins_pass(rest.first(std::min(kColumns, rest.size())),
                        static_cast<double>(columns.size()), scratch[member.index()].data())) {
        has_failed = true;
      }
    });
    if (has_failed) return false;
    std::vector<Varying> paired;
    const std::size_t step = (columns.size() - 1) / sample_.max_paired_columns + 1;
    for (std::size_t index = 0; index < columns.size(); index += step) {
      paired.push_back(columns[index]);
    }
    return pairs_pass(paired, worker);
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
    // The standard score is (value * unit - mean) * scale. Its absolute value has the mean `size`.
    double unit = 0, mean = 0, scale = 0, size = 0;
  };
  // A row of a panel: a number for each of some columns, and then a second for each.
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

  // Tests the extremes, skewness and kurtosis of each column, and finds its standard scores. The
  // panel takes the values, and whether they are observed.
  bool margins_pass(std::span<Varying> columns, double tests, Row* panel) {
    for (std::size_t lane = 0; lane < kColumns; ++lane) {
      // Mapped onto [-1, 1], any column keeps its digits as floats.
      Varying& own = columns[std::min(lane, columns.size() - 1)];
      const double* const values = own.values;
      const auto [low, high] = own.range;
      const double unit = own.unit =
          std::ldexp(1.0, -std::max(std::ilogb(std::max(-low, high)), -1022));
      const double middle = own.mean = (low * unit + high * unit) / 2;
      const double factor = own.scale = 2 / (high * unit - low * unit);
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
    for (std::size_t lane = 0; lane < columns.size(); ++lane) {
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
      Varying& own = columns[lane];
      own.mean += means[lane] / own.scale;
      own.scale /= spread;
      own.size = sizes[lane] / seen / spread;
    }
    return true;
  }

  // The weighted products of the two numbers that `terms` makes of each column's standard score, in
  // the upper triangle of panels. A missing value counts as 0.
  std::vector<float> products(std::span<const Varying> columns, auto terms, Worker worker) const {
    constexpr std::size_t kRowsAtOnce = 128;  // so that three panels stay in the nearest cache
    const std::size_t panels = (columns.size() - 1) / kColumns + 1, stride = panels * kWidth;
    std::vector<float> sums(stride * stride);
    std::vector<Row> packed(panels * kRowsAtOnce);
    for (std::size_t first = 0; first < rows_; first += kRowsAtOnce) {
      const std::size_t count = std::min(kRowsAtOnce, rows_ - first);
      worker.for_each(panels, [&](std::size_t panel, Worker) {
        Row* const rows = &packed[panel * kRowsAtOnce];
        const auto rest = columns.subspan(panel * kColumns);
        Lanes sizes{};
        for (std::size_t lane = 0; lane < std::min(kColumns, rest.size()); ++lane) {
          const Varying own = rest[lane];
          sizes[lane] = static_cast<float>(own.size);
          for (std::size_t row = 0; row < count; ++row) {
            const double value = own.values[sample_.chosen[first + row]];
            rows[row].values[lane] = static_cast<float>((value * own.unit - own.mean) * own.scale);
          }
        }
        for (std::size_t row = 0; row < count; ++row) {
          const float root = roots_[first + row];
          float* const values = rows[row].values;
#pragma GCC unroll 1
          for (std::size_t lane = 0; lane < kColumns; ++lane) {
            const auto [one, other] = terms(values[lane] * root, sizes[lane] * root, root);
            // By masks, as the compiler would not make vectors of a choice between floats.
            const std::uint32_t is_seen = 0U - !std::isnan(values[lane]);
            values[lane] = std::bit_cast<float>(std::bit_cast<std::uint32_t>(one) & is_seen);
            values[kColumns + lane] =
                std::bit_cast<float>(std::bit_cast<std::uint32_t>(other) & is_seen);
          }
        }
      });
      worker.for_each(panels, [&](std::size_t left, Worker) {
        const float* own = packed[left * kRowsAtOnce].values;
        kernels_.multiply_float_strip(own, own, panels - left, kRowsAtOnce * kWidth, kWidth, count,
                                      &sums[left * kWidth * (stride + 1)], stride);
      });
    }
    return sums;
  }

  // In a normal pair, one's size is uncorrelated with the other, and the correlation of the two
  // sizes follows from that of the values.
  bool pairs_pass(std::span<const Varying> columns, Worker worker) const {
    const std::size_t count = columns.size(), panels = (count - 1) / kColumns + 1;
    const auto size_scale = static_cast<float>(1 / std::sqrt(1 - 2 / std::numbers::pi));
    const auto with_size = [=](float score, float size, float) {
      return std::array{score, (std::abs(score) - size) * size_scale};
    };
    const auto observed = [](float, float, float root) { return std::array{root, 0.0f}; };
    const std::vector<float> sums = products(columns, with_size, worker);
    const auto overlaps = has_missing_ ? products(columns, observed, worker) : std::vector<float>();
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
