// Finds the Markov kernels that go with the other kernels.
#include <string_view>

#include "kernels/kernels.hpp"
#include "kernels/markov_kernels.hpp"

namespace pgmkit::kernels {

namespace portable {
extern const MarkovKernels markov_kernels;
}
namespace avx2 {
extern const MarkovKernels markov_kernels;
}
namespace avx512 {
extern const MarkovKernels markov_kernels;
}

const MarkovKernels& markov_kernels_of([[maybe_unused]] const Kernels& kernels) {
#ifdef PGMKIT_X86_KERNELS
  if (kernels.name == std::string_view("avx512")) return avx512::markov_kernels;
  if (kernels.name == std::string_view("avx2")) return avx2::markov_kernels;
#endif
  return portable::markov_kernels;
}

}  // namespace pgmkit::kernels
