// Compiled once for each instruction set, under the same rules as kernels.cpp.
#include "kernels/boosting_kernels.hpp"

#include "kernels/exponential.hpp"
#include "kernels/unaligned.hpp"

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

typedef double Reals __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
typedef std::int64_t Integers __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
typedef float Singles __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
constexpr size_t kRowLanes = sizeof(Reals) / sizeof(double);

// A tree without the levels at which all rows go the same way.
struct RestrictedTree {
  struct Level {
    const double* feature;
    const TreeSplit* split;
    std::int64_t stride;  // between the leaves on its two sides
  };

  const float* leaves;
  size_t depth = 0;
  Level levels[8];  // as a byte numbers the leaves

  RestrictedTree(const TreeSplit* splits, size_t count, const float* values, size_t outputs,
                 const TreeRows& rows)
      : leaves(values) {
    for (size_t level = 0; level < count; ++level) {
      const TreeSplit& split = splits[level];
      const double* const feature = rows.features + split.feature * kTreeRows;
      const bool varies = rows.varies[split.feature];
      const bool holds = (split.is_equality & (*feature == split.value)) |
                         (!split.is_equality & (*feature > split.value));
      levels[depth] = {feature, &split, static_cast<std::int64_t>(outputs << level)};
      depth += varies;
      leaves += (outputs * (holds & !varies)) << level;
    }
  }

  Integers choose(size_t level, size_t first, Integers chosen, Integers other) const {
    const Reals x = load<Reals>(levels[level].feature + first);
    const TreeSplit& split = *levels[level].split;
    return split.is_equality ? (x == split.value ? chosen : other)
                             : (x > split.value ? chosen : other);
  }

  Integers offsets(size_t first) const {
    Integers found = {};
    for (size_t level = 0; level < depth; ++level)
      found = choose(level, first, found + levels[level].stride, found);
    return found;
  }

  // A leaf of two outputs fits in a lane, so that a shallow tree needs no look-up.
  template <size_t Depth>
  Integers pairs(size_t first, const float* from) const {
    if constexpr (Depth == 0) {
      return Integers{} + load<std::int64_t>(from);
    } else {
      return choose(Depth - 1, first, pairs<Depth - 1>(first, from + levels[Depth - 1].stride),
                    pairs<Depth - 1>(first, from));
    }
  }
};

template <size_t Depth = 0>
void add_pairs(const RestrictedTree& tree, size_t rows, float* __restrict sums) {
  constexpr size_t kMaxBlended = 3;
  if constexpr (Depth > kMaxBlended) {
    std::int64_t offsets[kTreeRows];
    for (size_t first = 0; first < rows; first += kRowLanes)
      store(offsets + first, tree.offsets(first));
    for (size_t row = 0; row < rows; ++row)
      add_floats<2>(tree.leaves + offsets[row], sums + 2 * row);
  } else {
    if (tree.depth > Depth) return add_pairs<Depth + 1>(tree, rows, sums);
    for (size_t first = 0; first < rows; first += kRowLanes) {
      const auto leaves = reinterpret_cast<Singles>(tree.pairs<Depth>(first, tree.leaves));
      store(sums + 2 * first, load<Singles>(sums + 2 * first) + leaves);
    }
  }
}

// Wide leaves are added for several trees at a time, so that a row's sums stay in registers.
constexpr size_t kTreesAtOnce = 8;

template <size_t Outputs>
void add_leaves(const float* leaves, const std::int64_t (*offsets)[kTreeRows], size_t trees,
                size_t rows, float* sums) {
  constexpr size_t kBytes = 4 * Outputs < KERNEL_VECTOR_BYTES ? 4 * Outputs : KERNEL_VECTOR_BYTES;
  typedef float Floats __attribute__((vector_size(kBytes)));
  for (size_t row = 0; row < rows; ++row, sums += Outputs) {
#pragma GCC unroll 8
    for (size_t first = 0; first < Outputs; first += kBytes / 4) {
      Floats sum, term;
      __builtin_memcpy(&sum, sums + first, kBytes);
      for (size_t tree = 0; tree < trees; ++tree) {
        __builtin_memcpy(&term, leaves + offsets[tree][row] + first, kBytes);
        sum += term;
      }
      __builtin_memcpy(sums + first, &sum, kBytes);
    }
  }
}

void add_trees(const TreesView& trees, const TreeRows& rows, float* sums) {
  with_outputs(trees.outputs, [&](auto width) {
    constexpr size_t kOutputs = width.value;
    const TreeSplit* splits = trees.splits;
    const float* values = trees.leaves;
    [[maybe_unused]] std::int64_t offsets[kTreesAtOnce][kTreeRows];
    for (size_t index = 0; index < trees.count; ++index) {
      const size_t depth = trees.depths[index];
      const RestrictedTree tree(splits, depth, values, kOutputs, rows);
      splits += depth;
      values += kOutputs << depth;
      if constexpr (kOutputs == 2) {
        add_pairs(tree, rows.count, sums);
      } else {
        const size_t place = index % kTreesAtOnce;
        for (size_t first = 0; first < rows.count; first += kRowLanes)
          store(offsets[place] + first, tree.offsets(first) + (tree.leaves - trees.leaves));
        if (place + 1 == kTreesAtOnce || index + 1 == trees.count)
          add_leaves<kOutputs>(trees.leaves, offsets, place + 1, rows.count, sums);
      }
    }
  });
}

void tilt_classes(const TiltRows& rows, TiltedClass* classes) {
  for (size_t first = 0; first < rows.count; first += kRowLanes) {
    TiltedClass* const own = classes + first / kTiltedRows * rows.classes;
    const size_t place = first % kTiltedRows;
    const Reals location = load<Reals>(rows.locations + first);
    const Reals inverse_scale = load<Reals>(rows.inverse_scales + first);
    Reals start = {}, mass = {};
    for (size_t at = 0; at < rows.classes; ++at) {
      Reals factor = {}, end = Reals{} + 1;
      for (size_t lane = 0; lane < kRowLanes; ++lane)
        factor[lane] = rows.log_factors[(first + lane) * rows.outputs + at];
      factor = bounded_exponential(factor);
      if (at + 1 < rows.classes)
        end = 1 / (1 + bounded_exponential((location - rows.edges[at]) * inverse_scale));
      mass += factor * (end - start);
      store(own[at].factors + place, factor);
      store(own[at].ends + place, start = end);
      store(own[at].masses + place, mass);
    }
  }
}

void add_histograms(const HistogramRows& rows, size_t pairs, float* sums) {
  with_outputs(rows.outputs, [&](auto width) {
    constexpr size_t kFloats = 2 * width.value;
    const size_t count = rows.count, features = rows.features, stride = 2 * pairs;
    for (size_t index = 0; index < count; ++index) {
      const size_t row = rows.listed[index];
      const std::uint16_t* const bins = rows.bins + row * features;
      float own[kFloats];
      __builtin_memcpy(own, rows.derivatives + row * kFloats, sizeof own);
      float* const leaf = sums + rows.leaves[row] * kFloats;
      for (size_t feature = 0; feature < features; ++feature) {
        add_floats<kFloats>(own, leaf + bins[feature] * stride);
      }
    }
  });
}

void subtract_histograms(const Histograms& before, size_t leaves, const uint8_t* has_later,
                         size_t pairs, float* sums) {
  with_outputs(before.outputs, [&](auto width) {
    constexpr size_t kFloats = 2 * width.value;
    const float* whole = before.sums;
    for (size_t bin = 0; bin < before.bins; ++bin, whole += 2 * before.pairs, sums += 2 * pairs) {
      for (size_t leaf = 0; leaf < leaves; ++leaf) {
        const size_t known = leaf + has_later[leaf] * leaves;
        float rest[kFloats];
        for (size_t at = 0; at < kFloats; ++at) {
          rest[at] = whole[leaf * kFloats + at] - sums[known * kFloats + at];
        }
        __builtin_memcpy(sums + (known ^ leaves) * kFloats, rest, sizeof rest);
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
        const float h = __builtin_fabsf(side[2 * at + 1]) + ridges[at];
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
const BoostingKernels boosting_kernels = {add_trees,           tilt_classes, add_histograms,
                                          subtract_histograms, rate_splits,  tilt};
}  // namespace KERNEL_SET

}  // namespace pgmkit::kernels
