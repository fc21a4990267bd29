// Copying columns of measurements, from any layout, into one block of doubles.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "count/encode_small.hpp"

namespace pgmkit::count {

struct RealColumn {
  StridedMatrix numbers;  // of one column
  bool single_precision;
};

// What a column turned out to hold.
struct RealTraits {
  bool finite = true, whole = true;
};

// Writes the columns, each of `rows` numbers, one after another.
std::vector<RealTraits> gather_reals(std::span<const RealColumn> columns, std::size_t rows,
                                     double* target);

}  // namespace pgmkit::count
