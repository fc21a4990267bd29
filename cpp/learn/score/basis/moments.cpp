#include "learn/score/basis/moments.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>

#include "count/cross_products.hpp"

namespace pgmkit::learn::score::basis {
namespace {

using kernels::kPanelWidth;
constexpr std::size_t kTileRows = Basis::kRowsAtOnce;
// Terms come with a variance of about 1, so this much is rounding.
constexpr double kMinVariance = 1e-12;

struct alignas(64) Panel {
  double values[kTileRows * kPanelWidth];
};

// Writes some rows as Basis::expand does, with a stride of kRowsAtOnce, and their weights.
using Fill =
    std::function<void(std::size_t first, std::size_t count, double* values, double* weights)>;

// The weighted sums of products, uncentred. A last term of ones gives the plain sums.
Moments multiply(std::size_t terms, std::size_t rows, const Fill& fill,
                 const kernels::GaussianKernels& kernels, Worker worker) {
  Moments sums;
  sums.size = terms;
  sums.loops = &kernels;
  sums.stride = count::rounded_up(terms + 1, kPanelWidth);
  sums.matrix.resize(sums.stride * sums.stride);
  const std::size_t panels = sums.stride / kPanelWidth;
  worker = worker.forking_if(rows * terms * terms > 4'000'000);
  const std::size_t tiles = worker.can_fork() ? std::max<std::size_t>(2, 128 / panels) : 1;
  const auto packed = std::make_unique_for_overwrite<Panel[]>(tiles * panels);
  std::vector<std::vector<double>> buffers(worker.thread_count());
  for (std::size_t start = 0; start < rows; start += tiles * kTileRows) {
    const auto rows_in = [&](std::size_t tile) {
      return std::min(kTileRows, rows - start - tile * kTileRows);
    };
    const std::size_t used = std::min(tiles, (rows - start - 1) / kTileRows + 1);
    worker.for_each(used, [&](std::size_t tile, Worker member) {
      std::vector<double>& values = buffers[member.index()];
      values.resize(sums.stride * kTileRows);
      std::fill_n(&values[terms * kTileRows], kTileRows, 1.0);
      double roots[kTileRows];
      const std::size_t count = rows_in(tile);
      fill(start + tile * kTileRows, count, values.data(), roots);
      for (std::size_t i = 0; i < count; ++i) roots[i] = std::sqrt(roots[i]);
      for (std::size_t panel = 0; panel < panels; ++panel) {
        const double* from = &values[panel * kPanelWidth * kTileRows];
        double* to = packed[tile * panels + panel].values;
        for (std::size_t i = 0; i < count; ++i) {
          for (std::size_t lane = 0; lane < kPanelWidth; ++lane) {
            to[i * kPanelWidth + lane] = from[lane * kTileRows + i] * roots[i];
          }
        }
      }
    });
    worker.for_each(panels, [&](std::size_t left, Worker) {
      for (std::size_t tile = 0; tile < used; ++tile) {
        const Panel* own = &packed[tile * panels];
        for (std::size_t right = left; right < panels; ++right) {
          kernels.multiply_panels(own[left].values, own[right].values, kPanelWidth, rows_in(tile),
                                  &sums.matrix[(left * sums.stride + right) * kPanelWidth],
                                  sums.stride);
        }
      }
    });
  }
  sums.rows = sums.row(static_cast<Term>(terms))[terms];
  for (Term term = 0; term < terms; ++term) sums.means.push_back(sums.row(term)[terms] / sums.rows);
  return sums;
}

// Centres the upper triangle, scales it, and copies it to the lower one.
void standardise(Moments& sums, const std::vector<double>& scales, Worker worker) {
  for (Term a = 0; a < sums.size; ++a) {
    if (a % 64 == 63) worker.checkpoint();
    for (Term b = a; b < sums.size; ++b) {
      const double centred = sums.row(a)[b] - sums.rows * (sums.means[a] * sums.means[b]);
      sums.matrix[a * sums.stride + b] = sums.matrix[b * sums.stride + a] =
          centred * (scales[a] * scales[b]);
    }
  }
}

Moments multiply_means(const LevelMeans& levels, bool is_weighted,
                       const kernels::GaussianKernels& kernels, Worker worker) {
  const std::size_t terms = levels.means.size() / levels.weights.size();
  const auto fill = [&](std::size_t first, std::size_t count, double* values, double* weights) {
    for (std::size_t i = 0; i < count; ++i) {
      const double weight = levels.weights[first + i];
      weights[i] = is_weighted ? weight : weight > 0;
      for (std::size_t term = 0; term < terms; ++term) {
        values[term * kTileRows + i] = levels.means[(first + i) * terms + term];
      }
    }
  };
  return multiply(terms, levels.weights.size(), fill, kernels, worker);
}

}  // namespace

Moments Moments::of_sums(Moments sums, Worker worker) {
  for (Term term = 0; term < sums.size; ++term) {
    const double variance = sums.row(term)[term] / sums.rows - sums.means[term] * sums.means[term];
    sums.scales.push_back(variance > kMinVariance ? 1 / std::sqrt(variance * sums.rows) : 0);
  }
  standardise(sums, sums.scales, worker);
  return sums;
}

Moments Moments::of(const Basis& basis, const count::RowSet& rows, double share_left,
                    const kernels::GaussianKernels& kernels, Worker worker) {
  const auto fill = [&](std::size_t first, std::size_t count, double* values, double* weights) {
    basis.expand(rows, first, count, values, kTileRows);
    for (std::size_t i = 0; i < count; ++i) weights[i] = rows.weight(first + i);
  };
  Moments found = of_sums(multiply(basis.size(), rows.size, fill, kernels, worker), worker);
  found.rows *= share_left;
  return found;
}

Moments Moments::between(const LevelMeans& groups, const kernels::GaussianKernels& kernels,
                         Worker worker) {
  return of_sums(multiply_means(groups, false, kernels, worker), worker);
}

Moments Moments::within(const LevelMeans& states, Worker worker) const {
  Moments left = multiply_means(states, true, *loops, worker);
  standardise(left, scales, worker);
  for (std::size_t entry = 0; entry < matrix.size(); ++entry) {
    left.matrix[entry] = matrix[entry] - left.matrix[entry];
  }
  left.scales = scales;
  left.rows = rows;
  left.absorbed = static_cast<double>(
      std::ranges::count_if(states.weights, [](double w) { return w > 0; }) - 1);
  return left;
}

}  // namespace pgmkit::learn::score::basis
