// The vector loop of the samplers of graphs. Every instruction set adds in the same order.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pgmkit::kernels {

// Sets that meet `barred` are left out. The others are of four kinds, by whether they meet `first`
// (kind 1), `second` (kind 2) or both.
struct SetKinds {
  std::uint64_t barred, first, second;
};

// Sets sums[kind] to the weight of the sets of each kind.
using SumByKind = void (*)(const std::uint64_t* sets, const double* weights, std::size_t count,
                           SetKinds kinds, double* sums);

}  // namespace pgmkit::kernels
