// Compiled once for each instruction set, like kernels.cpp, and under the same rules.
#include "kernels/gaussian_kernels.hpp"

#include <cstring>

namespace pgmkit::kernels {
namespace {

using std::size_t;

typedef double Doubles __attribute__((vector_size(KERNEL_VECTOR_BYTES), aligned(8), may_alias));
constexpr size_t kLanes = sizeof(Doubles) / sizeof(double);

const Doubles* vectors(const double* numbers) { return reinterpret_cast<const Doubles*>(numbers); }
Doubles* vectors(double* numbers) { return reinterpret_cast<Doubles*>(numbers); }

void multiply_panels(const double* left, const double* right, size_t width, size_t rows,
                     double* sums, size_t stride) {
  // Eight sums at a time keep the adders busy, and fit in registers.
  constexpr size_t kAcross = kPanelWidth / kLanes, kDown = 8 / kAcross;
  for (size_t first = 0; first < width; first += kDown) {
    Doubles tile[kDown][kAcross] = {};
    for (size_t row = 0; row < rows; ++row) {
      for (size_t i = 0; i < kDown; ++i) {
        for (size_t j = 0; j < kAcross; ++j) {
          tile[i][j] += left[row * kPanelWidth + first + i] * vectors(right + row * kPanelWidth)[j];
        }
      }
    }
    for (size_t i = 0; i < kDown; ++i) {
      for (size_t j = 0; j < kAcross; ++j) vectors(sums + (first + i) * stride)[j] += tile[i][j];
    }
  }
}

// Forward substitution, for several vectors of candidates at once.
void partial_out(const FactoredFit& fit, size_t candidates, double* variances, double* covariances,
                 double* scratch) {
  constexpr size_t kAtOnce = 4;
  static_assert(kRowPadding % (kAtOnce * kLanes) == 0);
  Doubles* solved = vectors(scratch);
  for (size_t first = 0; first < candidates; first += kAtOnce * kLanes) {
    Doubles variance[kAtOnce], covariance[kAtOnce];
    for (size_t v = 0; v < kAtOnce; ++v) {
      variance[v] = Doubles{} + 1;
      covariance[v] = vectors(fit.rows[fit.size] + first)[v];
    }
    const double* lower = fit.lower;
    for (size_t i = 0; i < fit.size; lower += ++i) {
      Doubles rest[kAtOnce];
      for (size_t v = 0; v < kAtOnce; ++v) rest[v] = vectors(fit.rows[i] + first)[v];
      for (size_t j = 0; j < i; ++j) {
        for (size_t v = 0; v < kAtOnce; ++v) rest[v] -= lower[j] * solved[j * kAtOnce + v];
      }
      const double inverse_pivot = lower[i], projection = fit.projection[i];
      for (size_t v = 0; v < kAtOnce; ++v) {
        const Doubles entry = rest[v] * inverse_pivot;
        solved[i * kAtOnce + v] = entry;
        variance[v] -= entry * entry;
        covariance[v] -= entry * projection;
      }
    }
    for (size_t v = 0; v < kAtOnce; ++v) {
      vectors(variances + first)[v] = variance[v];
      vectors(covariances + first)[v] = covariance[v];
    }
  }
}

}  // namespace

namespace KERNEL_SET {
extern const GaussianKernels gaussian_kernels;
const GaussianKernels gaussian_kernels = {multiply_panels, partial_out};
}  // namespace KERNEL_SET

}  // namespace pgmkit::kernels
