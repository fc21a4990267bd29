// Seeded random numbers that are the same on every platform, unlike those of <random>.
#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <utility>
#include <vector>

namespace pgmkit {

// 2^64 over the golden ratio: the increment of SplitMix64, and the multiplier of Fibonacci hashing.
inline constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;

// The SplitMix64 finaliser (Steele, Lea & Flood 2014): a bijection that scatters bits.
constexpr std::uint64_t scramble(std::uint64_t bits) {
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

class Random {
 public:
  // Each unit of parallel work takes its own stream, so that threads never affect a result.
  explicit Random(std::uint64_t seed, std::uint64_t stream = 0)
      : state_(scramble(scramble(seed + kGoldenRatio) + stream)) {}

  std::uint64_t next() { return scramble(state_ += kGoldenRatio); }

  // Uniform on [0, 1).
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }

  // Uniform on 0 ... bound - 1.
  std::size_t below(std::size_t bound) {
    return static_cast<std::size_t>(uniform() * static_cast<double>(bound));
  }

  template <class Item>
  void shuffle(std::vector<Item>& items) {
    for (std::size_t size = items.size(); size > 1; --size) {
      std::swap(items[size - 1], items[below(size)]);
    }
  }

 private:
  std::uint64_t state_;
};

inline std::vector<std::uint32_t> random_order(std::size_t size, Random& random) {
  std::vector<std::uint32_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  random.shuffle(order);
  return order;
}

}  // namespace pgmkit
