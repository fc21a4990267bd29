// A column's terms, for the default score and the default test.
#pragma once

#include <algorithm>

#include "bindings/arrays.hpp"
#include "learn/score/basis/basis.hpp"

namespace pgmkit::bindings {

struct BasisColumn {
  py::array data;  // what the column views
  learn::score::basis::Column column;
};

inline learn::score::basis::Levels levels_of(const Groups& groups, std::size_t rows) {
  const auto codes = view(groups, rows);
  if (codes.empty()) return {};
  return {std::ranges::max(codes) + std::size_t{1}, {}, codes.data()};
}

}  // namespace pgmkit::bindings
