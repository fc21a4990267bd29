#include "count/encode_small.hpp"

#include <array>

namespace pgmkit::count {
namespace {

// Keeps the order. Every processor has a vector minimum for unsigned bytes, but not for signed.
std::uint8_t unsigned_key(std::int8_t number) { return static_cast<std::uint8_t>(number + 128); }

}  // namespace

std::vector<int> rank_bytes(std::span<const std::int8_t> numbers, std::uint8_t* codes) {
  std::uint8_t lowest = 255, highest = 0;
  for (const std::int8_t number : numbers) {
    lowest = std::min(lowest, unsigned_key(number));
    highest = std::max(highest, unsigned_key(number));
  }

  // Usually the numbers are consecutive, each turns up early, and ranking is a subtraction.
  std::vector<int> distinct;
  for (int key = lowest; key <= highest; ++key) {
    if (std::memchr(numbers.data(), key - 128, numbers.size()) == nullptr) break;
    distinct.push_back(key - 128);
  }
  if (distinct.empty() || distinct.back() == highest - 128) {
    for (const std::int8_t number : numbers) {
      *codes++ = static_cast<std::uint8_t>(unsigned_key(number) - lowest);
    }
    return distinct;
  }

  std::array<bool, 256> present{};
  for (const std::int8_t number : numbers) present[unsigned_key(number)] = true;
  std::array<std::uint8_t, 256> rank{};
  distinct.clear();
  for (int key = lowest; key <= highest; ++key) {
    if (!present[key]) continue;
    rank[key] = static_cast<std::uint8_t>(distinct.size());
    distinct.push_back(key - 128);
  }
  for (const std::int8_t number : numbers) *codes++ = rank[unsigned_key(number)];
  return distinct;
}

}  // namespace pgmkit::count
