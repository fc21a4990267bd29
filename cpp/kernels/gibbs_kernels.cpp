// Compiled once for each instruction set, like kernels.cpp, and under the same rules.
// Lanes never mix, so every instruction set rounds alike.
#include "kernels/gibbs_kernels.hpp"

#include "kernels/exponential.hpp"

namespace pgmkit::kernels {
namespace {

typedef double Doubles __attribute__((vector_size(KERNEL_VECTOR_BYTES), aligned(8), may_alias));
typedef std::uint64_t Words __attribute__((vector_size(KERNEL_VECTOR_BYTES)));
constexpr std::size_t kWidth = sizeof(Doubles) / sizeof(double), kVectors = kGibbsLanes / kWidth;

void add_where(const std::uint64_t* masks, const double* weights, std::size_t count, double* sums) {
  constexpr std::size_t kInRegisters = 8;
  Words bits[kInRegisters];
  for (std::size_t lane = 0; lane < kInRegisters * kWidth; ++lane) {
    bits[lane / kWidth][lane % kWidth] = std::uint64_t{1} << lane;
  }
  for (std::size_t first = 0; first < kGibbsLanes; first += kInRegisters * kWidth) {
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

// For powers up to zero. What would be subnormal is zero.
Doubles odds_of(Doubles power) {
  constexpr double kMinPower = -708;
  const Doubles odds = exponential(power < kMinPower ? Doubles{} + kMinPower : power);
  return power < kMinPower ? Doubles{} : odds;
}

void softmax_of_two(Doubles* first, Doubles* second) {
  for (std::size_t v = 0; v < kVectors; ++v) {
    const Doubles lead = first[v] - second[v], odds = odds_of(lead > 0 ? -lead : lead);
    const Doubles larger = 1 / (1 + odds), smaller = odds * larger;
    first[v] = lead > 0 ? larger : smaller;
    second[v] = lead > 0 ? smaller : larger;
  }
}

void softmax(double* logs, std::size_t states) {
  if (states == 2) {
    return softmax_of_two(reinterpret_cast<Doubles*>(logs),
                          reinterpret_cast<Doubles*>(logs + kGibbsLanes));
  }
  for (std::size_t v = 0; v < kVectors; ++v) {
    Doubles* const column = reinterpret_cast<Doubles*>(logs) + v;
    const std::size_t end = states * kVectors;
    Doubles largest = column[0], total{};
    for (std::size_t at = kVectors; at < end; at += kVectors) {
      largest = column[at] > largest ? column[at] : largest;
    }
    for (std::size_t at = 0; at < end; at += kVectors) {
      total += column[at] = odds_of(column[at] - largest);
    }
    for (std::size_t at = 0; at < end; at += kVectors) column[at] /= total;
  }
}

}  // namespace

namespace KERNEL_SET {
extern const GibbsKernels gibbs_kernels;
const GibbsKernels gibbs_kernels = {add_where, softmax};
}  // namespace KERNEL_SET

}  // namespace pgmkit::kernels
