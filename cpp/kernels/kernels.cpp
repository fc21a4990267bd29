// Compiled once for each instruction set, which the KERNEL_ macros describe.
// Use no inline library code here: the linker could hand this file's copy to every caller.
#include "kernels/kernels.hpp"

#include <cstring>

#include "kernels/unaligned.hpp"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);

namespace pgmkit::kernels {
namespace {

using std::size_t, std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t;

template <class Item, size_t Bytes>
struct VectorOf {
  typedef Item type __attribute__((vector_size(Bytes)));
};

constexpr size_t at_most(size_t value, size_t limit) { return value < limit ? value : limit; }

size_t count_state(ColumnState column, size_t rows) {
  using Bytes = VectorOf<uint8_t, KERNEL_VECTOR_BYTES>::type;
  size_t total = 0, row = 0;
  while (rows - row >= sizeof(Bytes)) {
    Bytes matches = {};
    for (size_t left = at_most((rows - row) / sizeof(Bytes), 255); left > 0; --left) {
      matches -= reinterpret_cast<Bytes>(load<Bytes>(column.codes + row) == column.state);
      row += sizeof(Bytes);
    }
    for (size_t lane = 0; lane < sizeof(Bytes); ++lane) total += matches[lane];
  }
  for (; row < rows; ++row) total += column.codes[row] == column.state;
  return total;
}

void pack_unit(const ColumnState* slots, size_t slot_count, size_t first, size_t rows,
               uint8_t* packed, size_t row_bytes) {
  constexpr size_t kChunk = 512;
  for (size_t done = 0; done < rows; done += kChunk) {
    const size_t chunk = at_most(rows - done, kChunk);
    uint8_t by_byte[kUnitBytes][kChunk] = {};
    for (size_t slot = 0; slot < slot_count; ++slot) {
      uint8_t* __restrict bytes = by_byte[slot % kUnitBytes];
      const auto bit = static_cast<uint8_t>(1 << slot / kUnitBytes);
      if (slots[slot].codes == nullptr) {
        for (size_t row = 0; row < chunk; ++row) bytes[row] |= bit;
        continue;
      }
      const uint8_t* __restrict codes = slots[slot].codes + first + done;
      const uint8_t state = slots[slot].state;
      for (size_t row = 0; row < chunk; ++row) bytes[row] |= codes[row] == state ? bit : 0;
    }
    uint8_t by_row[kChunk][kUnitBytes];
    for (size_t row = 0; row < kChunk; ++row) {
      for (size_t byte = 0; byte < kUnitBytes; ++byte) by_row[row][byte] = by_byte[byte][row];
    }
    for (size_t row = 0; row < chunk; ++row) {
      std::memcpy(packed + (done + row) * row_bytes, by_row[row], kUnitBytes);
    }
  }
}

// For each byte, the positions of its set bits and their number.
struct SetBits {
  alignas(16) uint16_t positions[256][8] = {};
  uint8_t count[256] = {};

  constexpr SetBits() {
    for (size_t byte = 0; byte < 256; ++byte) {
      for (uint16_t bit = 0; bit < 8; ++bit) {
        if (byte >> bit & 1) positions[byte][count[byte]++] = bit;
      }
    }
  }
};
constexpr SetBits kSetBits;

size_t select_rows(const ColumnState* columns, size_t column_count, size_t first, size_t rows,
                   uint8_t least, uint16_t* cells, uint16_t* selected) {
  using EightRows = VectorOf<uint16_t, 16>::type;
  constexpr size_t kChunk = 2048;
  size_t length = 0;
  EightRows offset = {};
  for (size_t done = 0; done < rows; done += kChunk) {
    const size_t chunk = at_most(rows - done, kChunk);
    uint16_t* __restrict chunk_cells = cells + done;
    uint8_t differing[kChunk] = {};
    std::memset(chunk_cells, 0, chunk * sizeof(uint16_t));
    for (size_t index = 0; index < column_count; ++index) {
      const ColumnState column = columns[index];
      const uint8_t* __restrict codes = column.codes + first + done;
      for (size_t row = 0; row < chunk; ++row) {
        chunk_cells[row] = static_cast<uint16_t>(chunk_cells[row] * column.states + codes[row]);
        differing[row] += codes[row] != column.state;
      }
    }
    for (size_t row = 0; row < chunk; ++row) differing[row] = differing[row] >= least;
    for (size_t row = 0; row < chunk; row += 8, offset += 8) {
      // The product gathers the low bits of eight bytes in its top byte.
      const size_t mask = load<uint64_t>(differing + row) * 0x0102040810204080 >> 56;
      const EightRows chosen = load<EightRows>(kSetBits.positions[mask]) + offset;
      std::memcpy(selected + length, &chosen, sizeof chosen);
      length += kSetBits.count[mask];
    }
  }
  return length;
}

// Adds two more bits to `sum` in every position, and returns the carries.
template <class Bits>
Bits add_carry_save(Bits& sum, Bits first, Bits second) {
  const Bits odd = first ^ second;
  const Bits carry = (first & second) | (odd & sum);
  sum ^= odd;
  return carry;
}

// Exchanges the odd fields of `low` with the even fields of `high`: one step of a transposition.
template <int Width, class Bits>
void exchange_fields(Bits& low, Bits& high) {
  constexpr uint64_t kEvenFields = Width == 1 ? 0x5555555555555555 : 0x3333333333333333;
  const Bits moved = ((low >> Width) ^ high) & kEvenFields;
  high ^= moved;
  low ^= moved << Width;
}

// A positional population count (Klarqvist, Mula & Lemire 2021) over `Bytes` bytes of each row.
// Fifteen rows become four bit planes, those become four-bit counts, and those add up in bytes.
template <size_t Bytes>
void add_stripe(const uint8_t* packed, size_t row_bytes, const uint16_t* rows, size_t groups,
                int shift, uint32_t* counts) {
  using Bits = typename VectorOf<uint64_t, Bytes>::type;
  constexpr uint64_t kLowNibbles = 0x0f0f0f0f0f0f0f0f;
  Bits by_bit[8] = {};
  for (; groups > 0; --groups, rows += kRowGroup) {
    const auto row = [&](size_t index) { return load<Bits>(packed + rows[index] * row_bytes); };
    Bits ones = row(0);
    const auto add_two = [&](size_t index) {
      return add_carry_save(ones, row(index), row(index + 1));
    };
    Bits twos = add_two(1);
    const auto add_four = [&](size_t index) {
      const Bits carry = add_two(index);
      return add_carry_save(twos, carry, add_two(index + 2));
    };
    Bits fours = add_four(3);
    const Bits carry = add_four(7);
    Bits eights = add_carry_save(fours, carry, add_four(11));
    exchange_fields<1>(ones, twos);
    exchange_fields<1>(fours, eights);
    exchange_fields<2>(ones, fours);
    exchange_fields<2>(twos, eights);
    const Bits nibbles[4] = {ones, twos, fours, eights};
    for (size_t bit = 0; bit < 4; ++bit) {
      by_bit[bit] += nibbles[bit] & kLowNibbles;
      by_bit[bit + 4] += nibbles[bit] >> 4 & kLowNibbles;
    }
  }
  uint8_t bytes[8][Bytes];
  std::memcpy(bytes, by_bit, sizeof bytes);
  for (size_t unit = 0; unit < Bytes / kUnitBytes; ++unit) {
    uint8_t in_order[kUnitSlots];
    for (size_t bit = 0; bit < 8; ++bit) {
      std::memcpy(in_order + bit * kUnitBytes, bytes[bit] + unit * kUnitBytes, kUnitBytes);
    }
    for (size_t slot = 0; slot < kUnitSlots; ++slot) {
      counts[unit * kUnitSlots + slot] += uint32_t{in_order[slot]} << shift;
    }
  }
}

// Covers units [unit, units) with the widest stripes that fit.
template <size_t Bytes>
void add_stripes(const uint8_t* packed, size_t unit, size_t units, const uint16_t* rows,
                 size_t groups, int shift, uint32_t* counts) {
  for (; unit + Bytes / kUnitBytes <= units; unit += Bytes / kUnitBytes) {
    add_stripe<Bytes>(packed + unit * kUnitBytes, units * kUnitBytes, rows, groups, shift,
                      counts + unit * kUnitSlots);
  }
  if constexpr (Bytes > kUnitBytes) {
    add_stripes<Bytes / 2>(packed, unit, units, rows, groups, shift, counts);
  }
}

void add_rows(const uint8_t* packed, size_t units, const uint16_t* rows, size_t row_count,
              const double* weights, uint32_t* counts) {
  const int shift = weights == nullptr ? 0 : __builtin_ctz(static_cast<uint32_t>(weights[0]));
  constexpr size_t kGroupsPerByte = 255 / kRowGroup;
  const size_t groups = (row_count + kRowGroup - 1) / kRowGroup;
  for (size_t done = 0; done < groups; done += kGroupsPerByte) {
    add_stripes<KERNEL_VECTOR_BYTES>(packed, 0, units, rows + done * kRowGroup,
                                     at_most(groups - done, kGroupsPerByte), shift, counts);
  }
}

// For each byte, a double 0 or 1 for each of its bits.
struct BitValues {
  alignas(64) double of[256][8] = {};

  constexpr BitValues() {
    for (size_t byte = 0; byte < 256; ++byte) {
      for (size_t bit = 0; bit < 8; ++bit) of[byte][bit] = static_cast<double>(byte >> bit & 1);
    }
  }
};
constexpr BitValues kBitValues;

void add_weighted_rows(const uint8_t* packed, size_t units, const uint16_t* rows, size_t row_count,
                       const double* weights, double* counts) {
  using Doubles = VectorOf<double, KERNEL_VECTOR_BYTES>::type;
  constexpr size_t kLanes = sizeof(Doubles) / sizeof(double);
  constexpr size_t kSums = 8;  // vectors of sums that stay in registers
  constexpr size_t kBytes = kSums * kLanes / 8;
  const size_t row_bytes = units * kUnitBytes;
  for (size_t start = 0; start < row_bytes; start += kBytes) {
    Doubles sums[kSums] = {};
    for (size_t index = 0; index < row_count; ++index) {
      const uint8_t* bytes = packed + rows[index] * row_bytes + start;
      const double weight = weights[rows[index]];
      for (size_t sum = 0; sum < kSums; ++sum) {
        const double* bits = kBitValues.of[bytes[sum * kLanes / 8]] + sum * kLanes % 8;
        sums[sum] += load<Doubles>(bits) * weight;
      }
    }
    double by_byte[kBytes][8];
    std::memcpy(by_byte, sums, sizeof by_byte);
    double* out = counts + start / kUnitBytes * kUnitSlots + start % kUnitBytes;
    for (size_t bit = 0; bit < 8; ++bit) {
      for (size_t byte = 0; byte < kBytes; ++byte)
        out[bit * kUnitBytes + byte] += by_byte[byte][bit];
    }
  }
}

template <class Count, bool Subtract>
void combine(Count* counts, const Count* other, size_t size) {
  using Counts = typename VectorOf<Count, KERNEL_VECTOR_BYTES>::type;
  for (size_t index = 0; index < size; index += sizeof(Counts) / sizeof(Count)) {
    const Counts left = load<Counts>(counts + index), right = load<Counts>(other + index);
    const Counts result = Subtract ? left - right : left + right;
    std::memcpy(counts + index, &result, sizeof result);
  }
}

template <class Count, bool kWithDegrees>
void pearson(const Stratum<Count>* strata, size_t stratum_count, const StratumPart<Count>* parts,
             size_t first_slot, size_t columns, size_t states, float* result, float* degrees) {
  constexpr size_t kLanes = KERNEL_VECTOR_BYTES / sizeof(Count);
  using Counts = typename VectorOf<Count, KERNEL_VECTOR_BYTES>::type;
  using Floats = typename VectorOf<float, kLanes * sizeof(float)>::type;
  constexpr float kTiny = 1e-20f;  // turns 0 / 0 into 0
  const auto to_floats = [](Counts counts) {
    if constexpr (sizeof(Count) == sizeof(double)) {
      return __builtin_convertvector(counts, Floats);
    } else {
      using Signed = typename VectorOf<std::int32_t, sizeof counts>::type;
      return __builtin_convertvector(reinterpret_cast<Signed>(counts), Floats);
    }
  };
  const auto least = [](Floats a, Floats b) { return a < b ? a : b; };
  const Floats zeros = {};
  for (size_t column = 0; column < columns; column += kLanes) {
    const size_t slot = first_slot + column;
    const auto unusual = [&](const Count* counts, size_t state) {
      return to_floats(load<Counts>(counts + slot + state * columns));
    };
    const auto usual = [&](const Count* counts, size_t unusual_states) {
      Counts rest = counts[0] - load<Counts>(counts + slot);
      for (size_t state = 1; state < unusual_states; ++state) {
        rest -= load<Counts>(counts + slot + state * columns);
      }
      return to_floats(rest);
    };
    Floats sum = {}, freedom = {};
    const StratumPart<Count>* part = parts;
    for (const Stratum<Count>* stratum = strata; stratum != strata + stratum_count;
         part += stratum++->part_count) {
      if (states == 2 && stratum->part_count == 2) {
        const Floats a = unusual(part[0].counts, 0), b = usual(part[0].counts, 1);
        const Floats c = unusual(part[1].counts, 0), d = usual(part[1].counts, 1);
        const Floats determinant = a * d - b * c;
        const float scale = part[0].inverse_share / static_cast<float>(part[1].counts[0]);
        sum += determinant * scale * (determinant / ((a + c) * (b + d) + kTiny));
        if constexpr (kWithDegrees) {
          const float rarer = part[0].share < part[1].share ? part[0].share : part[1].share;
          freedom += least(least(a + c, b + d) * rarer, zeros + 1);
        }
        continue;
      }
      const float inverse_total = 1 / static_cast<float>(stratum->counts[0]);
      const auto add_state = [&](auto count_of, size_t argument) {
        const Floats margin = count_of(stratum->counts, argument);
        Floats squares = {}, cells = {};
        for (size_t index = 0; index < stratum->part_count; ++index) {
          const Floats excess = count_of(part[index].counts, argument) - margin * part[index].share;
          squares += excess * excess * part[index].inverse_share;
          if constexpr (kWithDegrees)
            cells += least(margin * part[index].share, zeros + 1) * (1 - part[index].share);
        }
        sum += squares / (margin + kTiny);
        if constexpr (kWithDegrees) freedom += cells * (1 - margin * inverse_total);
      };
      for (size_t state = 0; state + 1 < states; ++state) add_state(unusual, state);
      add_state(usual, states - 1);
    }
    std::memcpy(result + column, &sum, sizeof sum);
    if constexpr (kWithDegrees) std::memcpy(degrees + column, &freedom, sizeof freedom);
  }
}

template <class Count>
void chi_square(const Stratum<Count>* strata, size_t stratum_count, const StratumPart<Count>* parts,
                size_t first_slot, size_t columns, size_t states, float* result, float* degrees) {
  const auto find = degrees != nullptr ? pearson<Count, true> : pearson<Count, false>;
  find(strata, stratum_count, parts, first_slot, columns, states, result, degrees);
}

}  // namespace

namespace KERNEL_SET {
extern const BitKernels bit_kernels;
extern const BoostingKernels boosting_kernels;
extern const GaussianKernels gaussian_kernels;
extern const RegressionKernels regression_kernels;
extern const CircuitLoops circuit_loops;
extern const LevelLoops level_loops;
extern const GibbsKernels gibbs_kernels;
extern const MarkovKernels markov_kernels;
extern const SumByKind sum_by_kind;
}  // namespace KERNEL_SET

extern const Kernels KERNEL_TABLE;
const Kernels KERNEL_TABLE = {
    KERNEL_NAME,
    count_state,
    pack_unit,
    select_rows,
    {add_rows, combine<uint32_t, false>, combine<uint32_t, true>, chi_square<uint32_t>},
    {add_weighted_rows, combine<double, false>, combine<double, true>, chi_square<double>},
    &KERNEL_SET::bit_kernels,
    &KERNEL_SET::boosting_kernels,
    &KERNEL_SET::gaussian_kernels,
    &KERNEL_SET::regression_kernels,
    &KERNEL_SET::circuit_loops,
    &KERNEL_SET::level_loops,
    &KERNEL_SET::gibbs_kernels,
    &KERNEL_SET::markov_kernels,
    &KERNEL_SET::sum_by_kind};

}  // namespace pgmkit::kernels
