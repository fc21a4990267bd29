// Compiled once for each instruction set, like kernels.cpp, and under the same rules.
// Each lane is a row, and lanes never mix, so every instruction set rounds alike.
#include "kernels/circuit_loops.hpp"
#include "kernels/level_loops.hpp"

namespace pgmkit::kernels {
namespace {

typedef double Doubles __attribute__((vector_size(KERNEL_VECTOR_BYTES), aligned(8), may_alias));
constexpr std::size_t kVectors = kCircuitLanes * sizeof(double) / sizeof(Doubles);

struct Lanes {
  Doubles vectors[kVectors];
};

template <class Operation>
Lanes each(const Lanes& first, const Lanes& second, Operation operation) {
  Lanes result;
  for (std::size_t v = 0; v < kVectors; ++v) {
    result.vectors[v] = operation(first.vectors[v], second.vectors[v]);
  }
  return result;
}

Lanes operator+(const Lanes& first, const Lanes& second) {
  return each(first, second, [](Doubles a, Doubles b) { return a + b; });
}

Lanes operator*(const Lanes& first, const Lanes& second) {
  return each(first, second, [](Doubles a, Doubles b) { return a * b; });
}

struct LaneArithmetic {
  using Number = Lanes;

  static Lanes from(double value) {
    Lanes result;
    for (std::size_t v = 0; v < kVectors; ++v) result.vectors[v] = value - Doubles{};
    return result;
  }
  static Lanes larger(const Lanes& first, const Lanes& second) {
    return each(first, second, [](Doubles a, Doubles b) { return a < b ? b : a; });
  }
  static Lanes ratio(const Lanes& first, const Lanes& second) {
    return each(first, second,
                [](Doubles a, Doubles b) { return a / (b > 0 ? b : Doubles{} + __builtin_inf()); });
  }
};

}  // namespace

namespace KERNEL_SET {
extern const CircuitLoops circuit_loops;
const CircuitLoops circuit_loops = LoopsOver<LaneArithmetic>::kLoops;
extern const LevelLoops level_loops;
const LevelLoops level_loops = LevelLoopsOver<LaneArithmetic>::kLoops;
}  // namespace KERNEL_SET

}  // namespace pgmkit::kernels
