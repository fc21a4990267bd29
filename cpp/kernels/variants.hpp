// Finding, by name, the build of some kernels for one instruction set. These are macros because
// only x86 has all three builds, and elsewhere the others must not even be mentioned to the linker.
#pragma once

#include <string_view>

// Declares each build of a table of kernels. It goes directly in the namespace pgmkit::kernels.
#define PGMKIT_DECLARE_VARIANTS(Type, table) \
  namespace portable {                       \
  extern const Type table;                   \
  }                                          \
  namespace avx2 {                           \
  extern const Type table;                   \
  }                                          \
  namespace avx512 {                         \
  extern const Type table;                   \
  }

#ifdef PGMKIT_X86_KERNELS
#define PGMKIT_VARIANT_NAMED(table, name)                      \
  (std::string_view(name) == "avx512" ? kernels::avx512::table \
   : std::string_view(name) == "avx2" ? kernels::avx2::table   \
                                      : kernels::portable::table)
#else
#define PGMKIT_VARIANT_NAMED(table, name) (static_cast<void>(name), kernels::portable::table)
#endif
