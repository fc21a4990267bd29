// Compiled once for each instruction set, like kernels.cpp, and under the same rules.
// Lanes never mix, so every instruction set rounds alike.
#include "kernels/field_kernels.hpp"

namespace pgmkit {
namespace field_loops {
namespace {

typedef double Doubles __attribute__((vector_size(KERNEL_VECTOR_BYTES), aligned(8), may_alias));
typedef std::uint64_t Words __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
constexpr std::size_t kWidth = sizeof(Doubles) / sizeof(double), kVectors = kFieldLanes / kWidth;

void add_where(const std::uint64_t* masks, const double* weights, std::size_t count, double* sums) {
  constexpr std::size_t kInRegisters = 8;
  Words bits[kInRegisters];
  for (std::size_t lane = 0; lane < kInRegisters * kWidth; ++lane) {
    bits[lane / kWidth][lane % kWidth] = std::uint64_t{1} << lane;
  }
  for (std::size_t first = 0; first < kFieldLanes; first += kInRegisters * kWidth) {
    Doubles* const target = reinterpret_cast<Doubles*>(sums + first);
    Doubles totals[kInRegisters];
    for (std::size_t v = 0; v < kInRegisters; ++v) totals[v] = target[v];
    for (std::size_t item = 0; item < count; ++item) {
      const Words mask = Words{} + (masks[item] >> first);
      const Doubles weight = weights[item] - Doubles{};
      for (std::size_t v = 0; v < kInRegisters; ++v) {
        totals[v] = (mask & bits[v]) != 0 ? totals[v] + weight : totals[v];
      }
    }
    for (std::size_t v = 0; v < kInRegisters; ++v) target[v] = totals[v];
  }
}

// For powers up to zero: a power of two times a Taylor series in what is left.
Doubles exponential(Doubles power) {
  constexpr double kLeast = -708, kRounder = 0x1.8p52 + 1023;
  const Doubles bounded = power < kLeast ? Doubles{} + kLeast : power;
  const Doubles biased = bounded * 1.4426950408889634 + kRounder, twos = biased - kRounder;
  const Doubles rest = bounded - twos * 0.6931471803691238 - twos * 1.9082149292705877e-10;
  Doubles series = Doubles{} + 1;
#pragma GCC unroll 13
  for (int term = 13; term > 0; --term) series = 1 + series * (rest * (1.0 / term));
  return power < kLeast ? Doubles{} : series * (Doubles)((Words)biased << 52);
}

void softmax(double* logs, std::size_t states) {
  for (std::size_t v = 0; v < kVectors; ++v) {
    Doubles* const column = reinterpret_cast<Doubles*>(logs) + v;
    const std::size_t end = states * kVectors;
    Doubles largest = column[0], total{};
    for (std::size_t at = kVectors; at < end; at += kVectors) {
      largest = column[at] > largest ? column[at] : largest;
    }
    for (std::size_t at = 0; at < end; at += kVectors) {
      total += column[at] = exponential(column[at] - largest);
    }
    for (std::size_t at = 0; at < end; at += kVectors) column[at] /= total;
  }
}

}  // namespace
}  // namespace field_loops

namespace KERNEL_SET {
extern const FieldKernels field_kernels;
const FieldKernels field_kernels = {field_loops::add_where, field_loops::softmax};
}  // namespace KERNEL_SET

}  // namespace pgmkit
