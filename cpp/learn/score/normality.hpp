// A quick test of whether numeric columns are jointly normal.
#pragma once

#include <cstdint>
#include <span>

#include "base/run.hpp"
#include "kernels/gaussian_kernels.hpp"

namespace pgmkit::learn::score {

struct NormalitySample {
  std::span<const double* const> columns;  // NaN where missing
  std::size_t rows;
  const double* weights;  // by row; null if each weighs 1
  // The rows whose moments are taken, and their shares of the weight.
  std::span<const std::int64_t> chosen;
  std::span<const double> shares;
  std::size_t max_paired_columns;
};

// Whether no column has a stray value, skew or odd tails, and no pair is curved or changes spread.
bool is_jointly_normal(const NormalitySample& sample, const kernels::GaussianKernels& kernels,
                       Worker worker);

}  // namespace pgmkit::learn::score
