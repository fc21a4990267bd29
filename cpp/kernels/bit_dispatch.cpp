// Finds the bit kernels that go with the other kernels.
#include "kernels/bit_kernels.hpp"
#include "kernels/kernels.hpp"
#include "kernels/variants.hpp"

namespace pgmkit::kernels {

PGMKIT_DECLARE_VARIANTS(BitKernels, bit_kernels)

const BitKernels& bit_kernels_of(const Kernels& kernels) {
  return PGMKIT_VARIANT_NAMED(bit_kernels, kernels.name);
}

}  // namespace pgmkit::kernels
