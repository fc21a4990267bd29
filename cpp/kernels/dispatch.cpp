#include "kernels/dispatch.hpp"

#include <stdexcept>
#include <string>

namespace pgmkit::kernels {

extern const Kernels portable_kernels, avx2_kernels, avx512_kernels;

std::vector<const Kernels*> supported_kernels() {
  std::vector<const Kernels*> supported;
#ifdef PGMKIT_X86_KERNELS
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq")) {
    supported.push_back(&avx512_kernels);
  }
  if (__builtin_cpu_supports("avx2")) supported.push_back(&avx2_kernels);
#endif
  supported.push_back(&portable_kernels);
  return supported;
}

const Kernels& kernels_named(std::string_view name) {
  for (const Kernels* kernels : supported_kernels()) {
    if (name == kernels->name) return *kernels;
  }
  throw std::invalid_argument("this processor cannot run the kernels " + std::string(name));
}

}  // namespace pgmkit::kernels
