// Compiled once for each instruction set, like kernels.cpp, and under the same rules.
#include "kernels/averaging_kernels.hpp"

namespace pgmkit::kernels {
namespace {

using std::size_t;

// Wider vectors would gain little on such short lists.
constexpr size_t kBytes = KERNEL_VECTOR_BYTES < 32 ? KERNEL_VECTOR_BYTES : 32;
typedef double Doubles __attribute__((vector_size(kBytes), aligned(8), may_alias));
typedef std::uint64_t Words __attribute__((vector_size(kBytes), aligned(8), may_alias));
constexpr size_t kLanes = kBytes / sizeof(double), kStride = 4, kVectors = kStride / kLanes;

void sum_kinds(const std::uint64_t* sets, const double* weights, size_t count, SetKinds kinds,
               double* sums) {
  Doubles tallies[4][kVectors] = {};
  size_t index = 0;
  for (; index + kStride <= count; index += kStride) {
    for (size_t v = 0; v < kVectors; ++v) {
      const Words set = reinterpret_cast<const Words*>(sets + index)[v];
      const auto misses = [&](std::uint64_t bits) { return (Words)((set & bits) == 0); };
      const Words weight =
          reinterpret_cast<const Words*>(weights + index)[v] & misses(kinds.barred);
      const Words even = weight & misses(kinds.first), odd = weight ^ even;
      const Words low = misses(kinds.second);
      tallies[0][v] += (Doubles)(even & low);
      tallies[1][v] += (Doubles)(odd & low);
      tallies[2][v] += (Doubles)(even & ~low);
      tallies[3][v] += (Doubles)(odd & ~low);
    }
  }
  for (size_t kind = 0; kind < 4; ++kind) {
    const auto lane = [&](size_t at) { return tallies[kind][at / kLanes][at % kLanes]; };
    sums[kind] = (lane(0) + lane(1)) + (lane(2) + lane(3));
  }
  for (; index < count; ++index) {
    const std::uint64_t set = sets[index];
    if (set & kinds.barred) continue;
    sums[((set & kinds.first) != 0) + 2 * ((set & kinds.second) != 0)] += weights[index];
  }
}

}  // namespace

namespace KERNEL_SET {
extern const SumByKind sum_by_kind;
const SumByKind sum_by_kind = sum_kinds;
}  // namespace KERNEL_SET

}  // namespace pgmkit::kernels
