// The vector loops on sets of rows, which hold a bit for each row.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pgmkit::kernels {

struct BitKernels {
  // Sets the bits of the rows that have the state, in (rows + 63) / 64 words.
  void (*pack_state)(const std::uint8_t* codes, std::size_t rows, std::uint8_t state,
                     std::uint64_t* bits);

  // How many rows are in both sets.
  std::size_t (*count_common)(const std::uint64_t* left, const std::uint64_t* right,
                              std::size_t words);

  // The same, and writes those rows.
  std::size_t (*intersect)(const std::uint64_t* left, const std::uint64_t* right, std::size_t words,
                           std::uint64_t* common);

  // Of `count` sets of two words, the first whose number of rows that differ from `other` is at
  // least `excess` away from 64, or else `count`.
  std::size_t (*find_lopsided)(const std::uint64_t* sets, std::size_t count,
                               const std::uint64_t* other, unsigned excess);
};

}  // namespace pgmkit::kernels
