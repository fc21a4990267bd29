// Signed numbers with a double's precision and any range. The weights of graphs differ by factors
// far beyond 1e308, and logarithms would be slow and lose the digits that alternating sums need.
// The arithmetic has no branches, so loops over it become vector code.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>

#include "math/multinomial.hpp"

namespace pgmkit::math {

// For a whole exponent of at most 1023. It is zero below the range of doubles.
inline double power_of_two(double exponent) {
  const double biased = std::max(exponent, -1023.0) + (0x1p52 + 1023);
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(biased) << 52);
}

// mantissa * 2^exponent. Arithmetic lets the mantissa grow, until `normalised` resets it.
struct Scaled {
  double mantissa = 0;
  double exponent = -1e300;  // whole

  static Scaled one() { return {1, 0}; }
  static Scaled exp(double logarithm) {
    const double bits = logarithm * std::numbers::log2e, whole = std::floor(bits);
    return {std::exp2(bits - whole), whole};
  }

  bool is_zero() const { return mantissa == 0; }
  double log() const { return std::log(mantissa) + exponent * std::numbers::ln2; }
  double to_double() const { return mantissa * power_of_two(std::min(exponent, 1023.0)); }

  Scaled normalised() const {
    if (is_zero()) return {};
    const auto shift = static_cast<double>(
        static_cast<int>(std::bit_cast<std::uint64_t>(mantissa) >> 52 & 2047) - 1023);
    return {mantissa * power_of_two(-shift), exponent + shift};
  }

  Scaled& operator+=(Scaled other) {
    const double larger = std::max(exponent, other.exponent);
    mantissa = mantissa * power_of_two(exponent - larger) +
               other.mantissa * power_of_two(other.exponent - larger);
    exponent = larger;
    return *this;
  }
  friend Scaled operator+(Scaled left, Scaled right) { return left += right; }
  Scaled operator-() const { return {-mantissa, exponent}; }
  friend Scaled operator*(Scaled left, Scaled right) {
    return {left.mantissa * right.mantissa, left.exponent + right.exponent};
  }
  friend Scaled operator/(Scaled left, Scaled right) {
    return {left.mantissa / right.mantissa, left.exponent - right.exponent};
  }
};

inline Scaled sum_of(std::span<const Scaled> terms) {
  Scaled sum;
  for (const Scaled& term : terms) sum.exponent = std::max(sum.exponent, term.exponent);
  for (const Scaled& term : terms)
    sum.mantissa += term.mantissa * power_of_two(term.exponent - sum.exponent);
  return sum;
}

// Picks an index below `count` in proportion to its weight. The weights add up to `total`.
template <class WeightOf>
std::size_t pick(std::size_t count, Scaled total, double uniform, WeightOf weight_of) {
  return pick(count, uniform,
              [&](std::size_t index) { return (weight_of(index) / total).to_double(); });
}

}  // namespace pgmkit::math
