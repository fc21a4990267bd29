// Encoding without a hash table, for the usual column: whole numbers that fit in a byte.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <vector>

namespace pgmkit::count {

// A borrowed array in any layout. Steps are in bytes, and items need not be aligned.
struct StridedMatrix {
  const char* start;
  std::size_t rows, columns;
  std::ptrdiff_t row_step, column_step;

  const char* at(std::size_t row, std::size_t column) const {
    return start + static_cast<std::ptrdiff_t>(row) * row_step +
           static_cast<std::ptrdiff_t>(column) * column_step;
  }
};

template <class Item>
Item load_unaligned(const char* address) {
  Item item;
  std::memcpy(&item, address, sizeof item);
  return item;
}

namespace detail {

// Misfits are gathered as bits, not tested one by one, so that the loop is vectorised.
template <class Number>
bool narrow_run(const char* source, auto step, std::size_t count, std::int8_t* __restrict target) {
  using Bits = std::make_unsigned_t<
      std::conditional_t<std::is_floating_point_v<Number>, std::int64_t, Number>>;
  Bits misfits = 0;
  for (std::size_t index = 0; index < count; ++index, source += step) {
    Bits bits;
    if constexpr (std::is_floating_point_v<Number>) {
      // Adding this rounds to a whole number and leaves it in the low bits.
      constexpr double kRounder = 0x1.8p52;
      const double number = load_unaligned<Number>(source), shifted = number + kRounder;
      bits = std::bit_cast<Bits>(shifted) - std::bit_cast<Bits>(kRounder);
      misfits |= std::bit_cast<Bits>(shifted - kRounder) ^ std::bit_cast<Bits>(number);
    } else {
      bits = load_unaligned<Bits>(source);
    }
    if constexpr (std::is_signed_v<Number>) {
      misfits |= static_cast<Bits>(bits + 128) >> 8;
    } else {
      misfits |= bits >> 7;
    }
    target[index] = static_cast<std::int8_t>(bits);
  }
  return misfits == 0;
}

}  // namespace detail

// Copies a matrix to `target`, column after column. Gives up, returning false, on meeting a
// number that is not whole or not in -128 ... 127.
template <class Number>
bool narrow_to_bytes(const StridedMatrix& matrix, std::int8_t* target) {
  constexpr std::integral_constant<std::ptrdiff_t, sizeof(Number)> kAdjacent;
  const std::size_t rows = matrix.rows, columns = matrix.columns;
  const auto narrow = [&](const char* source, std::ptrdiff_t step, std::size_t count,
                          std::int8_t* run) {
    return step == kAdjacent ? detail::narrow_run<Number>(source, kAdjacent, count, run)
                             : detail::narrow_run<Number>(source, step, count, run);
  };
  if (columns == 1 || matrix.row_step == kAdjacent) {
    // Measurements give themselves away at once.
    constexpr std::size_t kTrialRows = 8;
    if (columns == 1 &&
        !narrow(matrix.start, matrix.row_step, std::min(rows, kTrialRows), target)) {
      return false;
    }
    for (std::size_t column = 0; column < columns; ++column) {
      if (!narrow(matrix.at(0, column), matrix.row_step, rows, target + column * rows))
        return false;
    }
    return true;
  }

  // Row-major input is read in the order of its memory, and turned round while in cache.
  constexpr std::size_t kTileRows = 128;
  std::vector<std::int8_t> tile(kTileRows * columns);
  for (std::size_t first = 0; first < rows; first += kTileRows) {
    const std::size_t count = std::min(kTileRows, rows - first);
    for (std::size_t row = 0; row < count; ++row) {
      std::int8_t* run = tile.data() + row * columns;
      if (!narrow(matrix.at(first + row, 0), matrix.column_step, columns, run)) return false;
    }
    for (std::size_t column = 0; column < columns; ++column) {
      const std::int8_t* source = tile.data() + column;
      std::int8_t* run = target + column * rows + first;
#pragma GCC unroll 8
      for (std::size_t row = 0; row < count; ++row) run[row] = source[row * columns];
    }
  }
  return true;
}

// Returns the distinct numbers, sorted, and writes each row's index among them to `codes`.
std::vector<int> rank_bytes(std::span<const std::int8_t> numbers, std::uint8_t* codes);

// Replaces each code by its entry in `table`. Returns false if a code has no entry.
template <class From, class To>
bool recode(std::span<const From> codes, std::span<const std::uint16_t> table,
            To* __restrict target) {
  From highest = 0;
  for (const From code : codes) highest = std::max(highest, code);
  if (!codes.empty() && highest >= table.size()) return false;
#pragma GCC unroll 8
  for (const From code : codes) *target++ = static_cast<To>(table[code]);
  return true;
}

}  // namespace pgmkit::count
