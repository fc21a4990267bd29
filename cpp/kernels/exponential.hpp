// The exponential of a vector of doubles, with the same bits for every instruction set.
#pragma once

#include <cstdint>

namespace pgmkit::kernels {
namespace {  // so that no two instruction sets share the code

// The high part ends in enough zero bits that its product with an exponent is exact.
constexpr double kLn2High = 0x1.62e42feep-1, kLn2Low = 0x1.a39ef35793c76p-33;
// Adding this rounds to a whole number, and leaves it in the lowest bits.
constexpr double kRounder = 0x1.8p52;

// Of numbers within 708 of zero. It is a power of two times the (6, 6) Padé approximant, which is
// exact to rounding within ln(2) / 2 of zero.
template <class Vector>
Vector exponential(Vector x) {
  typedef std::uint64_t Unsigned __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
  const Vector rounded = x * 1.4426950408889634 + kRounder, twos = rounded - kRounder;
  const Vector rest = x - twos * kLn2High - twos * kLn2Low, square = rest * rest;
  const Vector even = (665280 + 75600 * square) + (840 + square) * (square * square);
  const Vector odd = rest * (332640 + square * (10080 + 42 * square));
  return reinterpret_cast<Vector>(reinterpret_cast<Unsigned>((even + odd) / (even - odd)) +
                                  (reinterpret_cast<Unsigned>(rounded) << 52));
}

// Beyond this a value is as good as zero or infinite, yet products with it stay normal numbers.
constexpr double kMaxExponent = 300;

// Of any numbers, as if they were within kMaxExponent of zero.
template <class Vector>
Vector bounded_exponential(Vector x) {
  const Vector limit = Vector{} + kMaxExponent, raised = x > -limit ? x : -limit;
  return exponential(raised < limit ? raised : limit);
}

}  // namespace
}  // namespace pgmkit::kernels
