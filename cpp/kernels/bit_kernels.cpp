// Compiled once for each instruction set, like kernels.cpp, and under the same rules.
#include "kernels/bit_kernels.hpp"

#include "kernels/unaligned.hpp"

namespace pgmkit::kernels {
namespace {

using std::size_t, std::uint8_t, std::uint64_t;

typedef uint64_t Words __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
constexpr size_t kLanes = sizeof(Words) / sizeof(uint64_t);

void pack_state(const uint8_t* codes, size_t rows, uint8_t state, uint64_t* bits) {
  constexpr size_t kChunk = 512;
  auto* bytes = reinterpret_cast<uint8_t*>(bits);
  for (size_t first = 0; first < rows; first += kChunk) {
    const size_t count = rows - first < kChunk ? rows - first : kChunk;
    uint8_t matches[kChunk] = {};
    for (size_t row = 0; row < count; ++row) matches[row] = codes[first + row] == state;
    for (size_t byte = 0; byte < (count + 63) / 64 * 8; ++byte) {
      const auto eight = load<uint64_t>(matches + 8 * byte);
      // The product gathers the low bits of eight bytes in its top byte.
      bytes[first / 8 + byte] = static_cast<uint8_t>(eight * 0x0102040810204080 >> 56);
    }
  }
}

// The number of set bits in each byte.
Words by_byte(Words words) {
  words -= words >> 1 & 0x5555555555555555;
  words = (words & 0x3333333333333333) + (words >> 2 & 0x3333333333333333);
  return (words + (words >> 4)) & 0x0f0f0f0f0f0f0f0f;
}

Words sum_of_bytes(Words bytes) {
  bytes = (bytes & 0x00ff00ff00ff00ff) + (bytes >> 8 & 0x00ff00ff00ff00ff);
  bytes += bytes >> 16;
  return (bytes + (bytes >> 32)) & 0xffff;
}

// Harley and Seal's method: carry-save adders leave one vector in eight to be counted.
template <bool Writes>
size_t common_rows(const uint64_t* left, const uint64_t* right, size_t words, uint64_t* common) {
  Words ones = {}, twos = {}, fours = {}, eights = {};
  size_t total = 0, word = 0;
  const auto next = [&] {
    const Words both = load<Words>(left + word) & load<Words>(right + word);
    if constexpr (Writes) store(common + word, both);
    word += kLanes;
    return both;
  };
  const auto carry_of = [](Words& sum, auto more) {
    const Words first = more(), odd = first ^ more(), carry = (first & ~odd) | (odd & sum);
    sum ^= odd;
    return carry;
  };
  const auto next_two = [&] { return carry_of(ones, next); };
  const auto next_four = [&] { return carry_of(twos, next_two); };
  while (word + 8 * kLanes <= words) eights += sum_of_bytes(by_byte(carry_of(fours, next_four)));
  Words bytes = word > 0 ? 4 * by_byte(fours) + 2 * by_byte(twos) + by_byte(ones) : Words{};
  while (word + kLanes <= words) bytes += by_byte(next());
  const Words totals = 8 * eights + sum_of_bytes(bytes);
  for (size_t lane = 0; lane < kLanes; ++lane) total += totals[lane];
  for (; word < words; ++word) {
    if constexpr (Writes) common[word] = left[word] & right[word];
    total += __builtin_popcountll(left[word] & right[word]);
  }
  return total;
}

size_t count_common(const uint64_t* left, const uint64_t* right, size_t words) {
  return common_rows<false>(left, right, words, nullptr);
}

size_t find_lopsided(const uint64_t* sets, size_t count, const uint64_t* other, unsigned excess) {
  for (size_t set = 0; set < count; ++set) {
    const unsigned differing = __builtin_popcountll(sets[2 * set] ^ other[0]) +
                               __builtin_popcountll(sets[2 * set + 1] ^ other[1]);
    if (differing + excess <= 64 || differing >= 64 + excess) return set;
  }
  return count;
}

}  // namespace

namespace KERNEL_SET {
extern const BitKernels bit_kernels;
const BitKernels bit_kernels = {pack_state, count_common, common_rows<true>, find_lopsided};
}  // namespace KERNEL_SET

}  // namespace pgmkit::kernels
