// A borrowed view of one encoded categorical column.
#pragma once

#include <cstdint>

namespace pgmkit::count {

// Columns with more states take two bytes a row. Either way one code stays free to mark a missing
// value.
inline constexpr std::uint32_t kMaxOneByteStates = 255;

struct Column {
  const void* codes;  // one per row, each below `states`
  std::uint32_t states;

  // Calls `use` with a pointer of the right type.
  template <class Use>
  decltype(auto) visit(Use&& use) const {
    if (states <= kMaxOneByteStates) return use(static_cast<const std::uint8_t*>(codes));
    return use(static_cast<const std::uint16_t*>(codes));
  }
};

}  // namespace pgmkit::count
