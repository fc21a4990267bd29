// Compiled once for each instruction set, under the same rules as kernels.cpp.
#include "kernels/boosting_kernels.hpp"

namespace pgmkit::kernels {
namespace {

using std::size_t;
using std::uint8_t;

template <size_t Count>
struct Width {
  static constexpr size_t value = Count;
};

template <class Loop>
void with_outputs(size_t outputs, Loop loop) {
  if (outputs == 2) return loop(Width<2>());
  if (outputs == 4) return loop(Width<4>());
  if (outputs == 8) return loop(Width<8>());
  if (outputs == 16) return loop(Width<16>());
  loop(Width<kMaxTreeOutputs>());
}

template <size_t Count>
void add_floats(const float* source, float* target) {
  constexpr size_t kBytes = 4 * Count < KERNEL_VECTOR_BYTES ? 4 * Count : KERNEL_VECTOR_BYTES;
  typedef float Floats __attribute__((vector_size(kBytes)));
  for (size_t first = 0; first < Count; first += kBytes / 4) {
    Floats sum, term;
    __builtin_memcpy(&sum, target + first, kBytes);
    __builtin_memcpy(&term, source + first, kBytes);
    sum += term;
    __builtin_memcpy(target + first, &sum, kBytes);
  }
}

template <size_t Count>
float pairwise_sum(const float* values) {
  if constexpr (Count == 1) {
    return values[0];
  } else {
    float halves[Count / 2];
    for (size_t at = 0; at < Count / 2; ++at) halves[at] = values[at] + values[at + Count / 2];
    return pairwise_sum<Count / 2>(halves);
  }
}

void add_trees(const TreesView& trees, const double* features, size_t rows, float* sums) {
  typedef double Reals __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
  typedef std::int64_t Leaves __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
  constexpr size_t kLanes = KERNEL_VECTOR_BYTES / 8;
  with_outputs(trees.outputs, [&](auto width) {
    constexpr size_t kOutputs = width.value;
    const TreeSplit* splits = trees.splits;
    const float* values = trees.leaves;
    std::int64_t offsets[kTreeRows];
    for (size_t tree = 0; tree < trees.count; ++tree) {
      const size_t depth = trees.depths[tree];
      for (size_t first = 0; first < rows; first += kLanes) {
        Leaves offset = {};
        for (size_t level = 0; level < depth; ++level) {
          const TreeSplit& split = splits[level];
          Reals x;
          __builtin_memcpy(&x, features + split.feature * kTreeRows + first, sizeof x);
          const Leaves moved = offset + static_cast<std::int64_t>(kOutputs << level);
          offset = split.is_equality ? (x == split.value ? moved : offset)
                                     : (x > split.value ? moved : offset);
        }
        __builtin_memcpy(offsets + first, &offset, sizeof offset);
      }
      for (size_t row = 0; row < rows; ++row) {
        add_floats<kOutputs>(values + offsets[row], sums + row * kOutputs);
      }
      splits += depth;
      values += kOutputs << depth;
    }
  });
}

void add_histograms(const HistogramRows& rows, size_t pairs, float* sums) {
  with_outputs(rows.outputs, [&](auto width) {
    constexpr size_t kFloats = 2 * width.value;
    const size_t count = rows.count, features = rows.features, stride = 2 * pairs;
    const std::uint16_t* bins = rows.bins;
    for (size_t row = 0; row < count; ++row, bins += features) {
      float own[kFloats];
      __builtin_memcpy(own, rows.derivatives + row * kFloats, sizeof own);
      float* const leaf = sums + rows.leaves[row] * kFloats;
      for (size_t feature = 0; feature < features; ++feature) {
        add_floats<kFloats>(own, leaf + bins[feature] * stride);
      }
    }
  });
}

void rate_splits(const float* __restrict sums, size_t bins, size_t pairs, bool is_equality,
                 const float* __restrict ridges, float* __restrict scratch,
                 float* __restrict ratings) {
  constexpr size_t kLanes = kHistogramPadding;
  float *const total = scratch, *const left = scratch + 2 * pairs;
  __builtin_memset(scratch, 0, 4 * pairs * sizeof(float));
  for (size_t bin = 0; bin < bins; ++bin) {
    for (size_t at = 0; at < 2 * pairs; at += 2 * kLanes) {
      add_floats<2 * kLanes>(sums + 2 * pairs * bin + at, total + at);
    }
  }
  for (size_t bin = 0; bin < bins; ++bin) {
    const float* side = sums + 2 * pairs * bin;
    if (!is_equality) {
      for (size_t at = 0; at < 2 * pairs; at += 2 * kLanes) {
        add_floats<2 * kLanes>(side + at, left + at);
      }
      side = left;
    }
    float parts[kLanes] = {};
    for (size_t first = 0; first < pairs; first += kLanes) {
#pragma GCC unroll 1
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const size_t at = first + lane;
        const float g = side[2 * at], rest = total[2 * at] - g;
        const float h = side[2 * at + 1] + ridges[at];
        const float other = __builtin_fabsf(total[2 * at + 1] - side[2 * at + 1]) + ridges[at];
        parts[lane] += g * g / h + rest * rest / other;
      }
    }
    ratings[bin] = pairwise_sum<kLanes>(parts);
  }
}

void tilt(const SoftmaxRows& rows, const uint8_t* leaves, const float* factors) {
  constexpr float kFloor = 1e-15f;  // keeps the products clear of subnormal numbers, which are slow
  with_outputs(rows.outputs, [&](auto width) {
    constexpr size_t kOutputs = width.value;
    for (size_t row = 0; row < rows.count; ++row) {
      float* __restrict const p = rows.probabilities + row * kOutputs;
      float* __restrict const derivatives = rows.derivatives + 2 * row * kOutputs;
      const float* const own = factors + leaves[row] * kOutputs;
      float tilted[kOutputs];
#pragma GCC unroll 1
      for (size_t at = 0; at < kOutputs; ++at) tilted[at] = p[at] * own[at] + kFloor;
      const float scale = 1 / pairwise_sum<kOutputs>(tilted), weight = rows.weights[row];
#pragma GCC unroll 1
      for (size_t at = 0; at < kOutputs; ++at) {
        const float share = p[at] = tilted[at] * scale;
        derivatives[2 * at] = -weight * share;
        derivatives[2 * at + 1] = weight * share * (1 - share);
      }
      derivatives[2 * rows.observed[row]] += weight;
    }
  });
}

}  // namespace

namespace KERNEL_SET {
extern const BoostingKernels boosting_kernels;
const BoostingKernels boosting_kernels = {add_trees, add_histograms, rate_splits, tilt};
}  // namespace KERNEL_SET

}  // namespace pgmkit::kernels
