// The occupied cells of a small contingency table, as weighted rows.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/node.hpp"
#include "base/run.hpp"
#include "count/column.hpp"

namespace pgmkit::local::tree {

struct WeightedCells {
  std::vector<std::vector<std::uint8_t>> codes;
  std::vector<count::Column> columns;  // views of the codes
  std::vector<double> weights;
};

// The columns have one byte a row. `weights` is empty, or has one entry a row.
WeightedCells collapse_rows(std::span<const count::Column> columns, std::size_t rows,
                            std::span<const double> weights, Worker worker);

}  // namespace pgmkit::local::tree
