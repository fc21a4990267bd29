// Exponentials and logarithms of arrays, by the kernels. An array has room for whole vectors.
#pragma once

#include <algorithm>
#include <vector>

#include "kernels/kernels.hpp"

namespace pgmkit::model {

// Replaces each value by its exponential.
inline void exponentiate(const kernels::Kernels& kernels, double* values, std::size_t count) {
  std::fill(values + count, values + kernels::in_whole_vectors(count), 0.0);
  kernels.regression->exponentiate(values, kernels::in_whole_vectors(count));
}

inline void exponentiate(const kernels::Kernels& kernels, std::vector<double>& values) {
  const std::size_t size = values.size();
  values.resize(kernels::in_whole_vectors(size));
  exponentiate(kernels, values.data(), size);
  values.resize(size);
}

// Replaces each value by its logarithm, and adds that to its total.
inline void add_logarithms(const kernels::Kernels& kernels, double* values, std::size_t count,
                           double* totals) {
  std::fill(values + count, values + kernels::in_whole_vectors(count), 1.0);
  kernels.regression->take_logarithms(values, kernels::in_whole_vectors(count));
  for (std::size_t at = 0; at < count; ++at) totals[at] += values[at];
}

}  // namespace pgmkit::model
