// Compiled once for each instruction set, under the same rules as kernels.cpp.
#include "kernels/markov_kernels.hpp"

#include "kernels/unaligned.hpp"

namespace pgmkit::kernels {
namespace {

using std::size_t, std::uint16_t, std::uint8_t;

constexpr size_t kBytes = KERNEL_VECTOR_BYTES < 32 ? KERNEL_VECTOR_BYTES : 32;
typedef float Reals __attribute__((vector_size(kBytes)));
typedef std::uint32_t Bits __attribute__((vector_size(kBytes)));
constexpr size_t kLanes = kBytes / sizeof(float), kParts = kGroupLanes / kLanes;

Reals at(const float* values) { return load<Reals>(values); }
void add_to(float* values, Reals more) { store(values, at(values) + more); }
Reals all(float value) { return value - Reals{}; }
Reals only(Bits mask, Reals values) {
  return reinterpret_cast<Reals>(mask & reinterpret_cast<Bits>(values));
}

struct LaneMasks {
  constexpr LaneMasks() {
    for (size_t byte = 0; byte < 256; ++byte) {
      for (size_t lane = 0; lane < kGroupLanes; ++lane) of[byte][lane] = 0U - (byte >> lane & 1U);
    }
  }
  alignas(32) std::uint32_t of[256][kGroupLanes] = {};
};
constexpr LaneMasks kMasks;

// Part number `part` of a row's marks, where the parts run on through the groups.
Bits marked(const uint8_t* marks, size_t part) {
  return load<Bits>(kMasks.of[marks[part / kParts]] + part % kParts * kLanes);
}

void gather(const uint16_t* lists, const float* table, float* tiles) {
  for (size_t head = *lists++; head != 0; head = *lists++) {
    float* const tile = tiles + head % kTileRows * kGroupLanes;
    Reals sums[kParts];
    for (size_t part = 0; part < kParts; ++part) sums[part] = at(tile + part * kLanes);
    for (size_t runs = head / kTileRows; runs > 0; --runs, lists += kListRun) {
      for (size_t part = 0; part < kParts; ++part) {
        const auto entry = [&](size_t index) {
          return at(table + lists[index] * kGroupLanes + part * kLanes);
        };
        sums[part] += (entry(0) + entry(1)) + (entry(2) + entry(3));
      }
    }
    for (size_t part = 0; part < kParts; ++part) store(tile + part * kLanes, sums[part]);
  }
}

void scatter(const uint16_t* lists, const float* tiles, float* table) {
  for (size_t head = *lists++; head != 0; head = *lists++) {
    const float* const tile = tiles + head % kTileRows * kGroupLanes;
    Reals values[kParts];
    for (size_t part = 0; part < kParts; ++part) values[part] = at(tile + part * kLanes);
    for (size_t runs = head / kTileRows; runs > 0; --runs, lists += kListRun) {
      std::uint64_t run;
      __builtin_memcpy(&run, lists, sizeof run);
      for (size_t index = 0; index < kListRun; ++index, run >>= 16) {
        float* const group = table + (run & 0xffff) * kGroupLanes;
        for (size_t part = 0; part < kParts; ++part) add_to(group + part * kLanes, values[part]);
      }
    }
  }
}

// Of numbers from -30 to 0, by Taylor's series within ln(2) / 2 of a power of two.
Reals exponential(Reals x) {
  constexpr float kRounder = 0x1.8p23F;  // adding it leaves a whole number in the lowest bits
  const Reals rounded = x * 1.44269504F + kRounder, twos = rounded - kRounder;
  const Reals rest = x - twos * 0.693359375F + twos * 2.12194440e-4F, square = rest * rest;
  const Reals high = (1.F / 24 + rest * (1.F / 120)) + square * (1.F / 720);
  const Reals series = (1 + rest) + square * ((0.5F + rest * (1.F / 6)) + square * high);
  return reinterpret_cast<Reals>(reinterpret_cast<Bits>(series) +
                                 (reinterpret_cast<Bits>(rounded) << 23));
}

// ln(1 + x) for x from 0 to 1, by the series of atanh.
Reals log_of_one_plus(Reals x) {
  const Reals ratio = x / (2 + x), square = ratio * ratio;
  // Clamped, since higher powers of a tiny ratio would be subnormal, and so very slow.
  const Reals safe = square > 1e-9F ? square : all(1e-9F), fourth = safe * safe;
  const Reals high = (2.F / 9 + safe * (2.F / 11)) + fourth * (2.F / 12);
  return ratio * ((2 + safe * (2.F / 3)) + fourth * ((2.F / 5 + safe * (2.F / 7)) + fourth * high));
}

void respond(const uint8_t* marks, size_t stride, const float* weights, float* tile,
             float* residuals, float* losses) {
  // In two loops, each short enough for the processor to overlap several rows.
  for (size_t cell = 0; cell < kTileSize; cell += kLanes) {
    const Reals logit = at(tile + cell), negative = logit < -logit ? logit : -logit;
    store(residuals + cell, exponential(negative > -30 ? negative : all(-30)));
  }
  Reals sums[kParts] = {};
  for (size_t row = 0; row < kTileRows; ++row, marks += stride) {
    for (size_t part = 0; part < kParts; ++part) {
      const size_t cell = row * kGroupLanes + part * kLanes;
      const Reals logit = at(tile + cell), odds = at(residuals + cell);
      const Reals likelier = 1 / (1 + odds), rarer = odds * likelier;
      const Reals yes = logit > 0 ? likelier : rarer, no = logit > 0 ? rarer : likelier;
      const Bits is_yes = marked(marks, part);
      const Reals surprise = (logit > 0 ? logit : Reals{}) - only(is_yes, logit);
      sums[part] += weights[row] * (surprise + log_of_one_plus(odds));
      store(tile + cell, yes);
      store(residuals + cell, weights[row] * (only(is_yes, no) - only(~is_yes, yes)));
    }
  }
  for (size_t part = 0; part < kParts; ++part) store(losses + part * kLanes, sums[part]);
}

// ln(1 + x) for any x that is not negative.
Reals log_of_one_plus_any(Reals x) {
  constexpr std::uint32_t kOne = 127U << 23, kFraction = (1U << 23) - 1;
  typedef std::int32_t Wholes __attribute__((vector_size(kBytes)));
  const Bits bits = reinterpret_cast<Bits>(1 + x);
  const Reals twos = __builtin_convertvector(reinterpret_cast<Wholes>(bits >> 23) - 127, Reals);
  const Reals rest = reinterpret_cast<Reals>((bits & kFraction) | kOne) - 1;
  return twos * 0.693147181F + log_of_one_plus(twos > 0 ? rest : x);
}

// Both sizes are multiples of four.
template <size_t Rows, size_t Columns>
void transpose(const float* from, float* to) {
  typedef float Four __attribute__((vector_size(16)));
  for (size_t row = 0; row < Rows; row += 4) {
    for (size_t column = 0; column < Columns; column += 4) {
      const auto in = [&](size_t index) -> Four {
        return load<Four>(from + (row + index) * Columns + column);
      };
      const auto out = [&](size_t index, Four values) {
        store(to + (column + index) * Rows + row, values);
      };
      const Four a = in(0), b = in(1), c = in(2), d = in(3);
      const Four low{a[0], b[0], a[1], b[1]}, high{a[2], b[2], a[3], b[3]};
      const Four next_low{c[0], d[0], c[1], d[1]}, next_high{c[2], d[2], c[3], d[3]};
      out(0, Four{low[0], low[1], next_low[0], next_low[1]});
      out(1, Four{low[2], low[3], next_low[2], next_low[3]});
      out(2, Four{high[0], high[1], next_high[0], next_high[1]});
      out(3, Four{high[2], high[3], next_high[2], next_high[3]});
    }
  }
}

// For one variable, with a run of all the rows for each lane. `observed` is all ones or all zeros.
float softmax(size_t width, const float* weights, const float* observed, float* logits,
              float* residuals) {
  const auto odds = [](Reals x) { return exponential(x > -30 ? x : all(-30)); };
  const size_t end = width * kTileRows;
  Reals sums[kParts] = {};
  for (size_t row = 0; row < kTileRows; row += kLanes) {
    const auto is_seen = [&](size_t cell) { return reinterpret_cast<Bits>(at(observed + cell)); };
    Reals top = {}, seen_logit = {};
    Bits is_any_seen = {};
    for (size_t cell = row; cell < end; cell += kTileRows) {
      top = at(logits + cell) > top ? at(logits + cell) : top;
      seen_logit += only(is_seen(cell), at(logits + cell));
      is_any_seen |= is_seen(cell);
    }
    // The unseen states are summed apart, so that a near certainty keeps its precision.
    const Reals reference = odds(-top);
    Reals seen = only(~is_any_seen, reference), unseen = only(is_any_seen, reference);
    for (size_t cell = row; cell < end; cell += kTileRows) {
      const Reals own = odds(at(logits + cell) - top);
      store(logits + cell, own);
      seen += only(is_seen(cell), own);
      unseen += only(~is_seen(cell), own);
    }
    const Reals weight = at(weights + row), scale = 1 / (seen + unseen);
    for (size_t cell = row; cell < end; cell += kTileRows) {
      const Reals chance = at(logits + cell) * scale;
      store(logits + cell, chance);
      store(residuals + cell,
            weight * (only(is_seen(cell), unseen * scale) - only(~is_seen(cell), chance)));
    }
    const Reals beyond_top = unseen + (seen - 1);
    sums[row / kLanes % kParts] +=
        weight * (top - seen_logit + log_of_one_plus_any(beyond_top > 0 ? beyond_top : Reals{}));
  }
  float loss = 0;
  for (size_t lane = 0; lane < kGroupLanes; ++lane) loss += sums[lane / kLanes][lane % kLanes];
  return loss;
}

void respond_many(Spans spans, const uint8_t* marks, size_t stride, const float* weights,
                  float* tiles, float* residuals, float* losses, float* scratch) {
  const size_t size = spans.groups * kTileSize;
  float *const logits = scratch, *const observed = logits + size, *const by_lane = observed + size;
  for (size_t group = 0; group < spans.groups; ++group) {
    transpose<kTileRows, kGroupLanes>(tiles + group * kTileSize, logits + group * kTileSize);
    std::uint32_t bytes[kTileRows];
    for (size_t row = 0; row < kTileRows; ++row) bytes[row] = marks[row * stride + group];
    for (unsigned lane = 0; lane < kGroupLanes; ++lane) {
      for (size_t row = 0; row < kTileRows; row += kLanes) {
        const Bits bits = load<Bits>(bytes + row) >> lane & 1U;
        store(observed + group * kTileSize + lane * kTileRows + row,
              reinterpret_cast<Reals>(-bits));
      }
    }
  }
  size_t first = 0;
  for (size_t index = 0; index < spans.variables; first += spans.widths[index++] * kTileRows) {
    losses[index] =
        softmax(spans.widths[index], weights, observed + first, logits + first, by_lane + first);
  }
  for (; first < size; first += kLanes) store(by_lane + first, Reals{});
  for (size_t cell = 0; cell < size; cell += kTileSize) {
    transpose<kGroupLanes, kTileRows>(logits + cell, tiles + cell);
    transpose<kGroupLanes, kTileRows>(by_lane + cell, residuals + cell);
  }
}

// Calls add(index in the list, offset in the marks, part, first sum, second sum), with the sums of
// `Width` groups at a time held in registers.
template <size_t Width = 4 / kParts, class Add>
void sum_twice(MarkedRows rows, size_t group, float* first_sums, float* second_sums, Add add) {
  for (; group + Width <= rows.groups; group += Width) {
    Reals first[Width * kParts] = {}, second[Width * kParts] = {};
    for (size_t index = 0; index < rows.count; ++index) {
      const size_t start = rows.rows[index] * rows.groups + group;
      for (size_t part = 0; part < Width * kParts; ++part) {
        add(index, start, part, first[part], second[part]);
      }
    }
    for (size_t part = 0; part < Width * kParts; ++part) {
      add_to(first_sums + group * kGroupLanes + part * kLanes, first[part]);
      add_to(second_sums + group * kGroupLanes + part * kLanes, second[part]);
    }
  }
  if constexpr (Width > 1) sum_twice<Width / 2>(rows, group, first_sums, second_sums, add);
}

void sum_marked(MarkedRows rows, const float* first, const float* second, float* first_sums,
                float* second_sums) {
  sum_twice(rows, 0, first_sums, second_sums,
            [=](size_t index, size_t start, size_t part, Reals& one, Reals& other) {
              const Bits mask = marked(rows.marks + start, part);
              one += only(mask, all(first[index]));
              other += only(mask, all(second[index]));
            });
}

void sum_residuals(MarkedRows rows, const float* weights, const float* probabilities,
                   float* residuals, float* variances) {
  sum_twice(rows, 0, residuals, variances,
            [=](size_t index, size_t start, size_t part, Reals& residual, Reals& variance) {
              const Reals weight = all(weights[rows.rows[index]]);
              const Reals chance = at(probabilities + start * kGroupLanes + part * kLanes);
              const Reals expected = weight * chance;
              residual += only(marked(rows.marks + start, part), weight) - expected;
              variance += expected - expected * chance;
            });
}

// Every instruction set sums in the same sixteen lanes.
void sum_in_contexts(const ConditionRows* conditions, Conjunctions features, double* sums) {
  typedef float Wide __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
  typedef std::uint32_t Mask __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
  constexpr size_t kWidth = sizeof(Wide) / sizeof(float), kVectors = 16 / kWidth;
  constexpr size_t kWords = kTileRows / 64;
  Mask lane_bits;
  for (size_t lane = 0; lane < kWidth; ++lane) lane_bits[lane] = 1U << lane;
  const auto total = [](const Wide* vectors) {
    typedef float Four __attribute__((vector_size(16)));
    Four fours[4];
    __builtin_memcpy(fours, vectors, sizeof fours);
    const Four sum = (fours[0] + fours[2]) + (fours[1] + fours[3]);
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
  };
  for (size_t feature = 0; feature < features.count; ++feature) {
    const std::uint32_t* const first = features.members + features.starts[feature];
    const std::uint32_t* const end = features.members + features.starts[feature + 1];
    std::uint64_t miss_none[kWords], miss_one[kWords] = {};
    for (std::uint64_t& word : miss_none) word = ~std::uint64_t{0};
    for (const std::uint32_t* member = first; member != end; ++member) {
      for (size_t word = 0; word < kWords; ++word) {
        const std::uint64_t met = conditions[*member].met[word];
        miss_one[word] = (miss_one[word] & met) | (miss_none[word] & ~met);
        miss_none[word] &= met;
      }
    }
    Wide residuals[kVectors] = {}, variances[kVectors] = {};
    for (const std::uint32_t* member = first; member != end; ++member) {
      const ConditionRows& own = conditions[*member];
      std::uint64_t context[kWords], any = 0;
      for (size_t word = 0; word < kWords; ++word) {
        any |= context[word] = miss_none[word] | (miss_one[word] & ~own.met[word]);
      }
      for (size_t first_row = 0; any != 0 && first_row < kTileRows; first_row += 32) {
        const Mask bits =
            Mask{} + load<std::uint32_t>(reinterpret_cast<const uint8_t*>(context) + first_row / 8);
        for (size_t v = 0; v < 2 * kVectors; ++v) {
          const auto is_in = (bits & (lane_bits << (v * kWidth))) != 0;
          const size_t row = first_row + v * kWidth;
          residuals[v % kVectors] += is_in ? load<Wide>(own.residuals + row) : Wide{};
          variances[v % kVectors] += is_in ? load<Wide>(own.variances + row) : Wide{};
        }
      }
    }
    sums[2 * feature] += total(residuals);
    sums[2 * feature + 1] += total(variances);
  }
}

}  // namespace

namespace KERNEL_SET {
extern const MarkovKernels markov_kernels;
const MarkovKernels markov_kernels = {gather,     scatter,       respond,        respond_many,
                                      sum_marked, sum_residuals, sum_in_contexts};
}  // namespace KERNEL_SET

}  // namespace pgmkit::kernels
