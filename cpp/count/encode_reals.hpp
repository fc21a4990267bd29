// Copying columns of measurements, from any layout, into one block of doubles.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "count/encode_small.hpp"
#include "kernels/gaussian_kernels.hpp"

namespace pgmkit::count {

struct RealColumn {
  StridedMatrix numbers;  // of one column
  bool single_precision;
};

// What a column turned out to hold.
struct RealTraits {
  bool finite = true, whole = true;
  kernels::Range range{HUGE_VAL, -HUGE_VAL};  // without NaN
};

// Writes the columns, each of `rows` numbers, one after another.
std::vector<RealTraits> gather_reals(std::span<const RealColumn> columns, std::size_t rows,
                                     double* target, const kernels::GaussianKernels& kernels);

}  // namespace pgmkit::count
