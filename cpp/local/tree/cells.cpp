#include "local/tree/cells.hpp"

#include <numeric>

#include "count/dense_table.hpp"

namespace pgmkit::local::tree {

WeightedCells collapse_rows(std::span<const count::Column> columns, std::size_t rows,
                            std::span<const double> weights, Worker worker) {
  count::Axes axes(columns.size());
  std::iota(axes.begin(), axes.end(), 0);
  std::vector<double> counts(count::cell_count(columns, axes));
  count::count_dense_table(columns, axes, rows, weights.empty() ? nullptr : weights.data(), counts,
                           worker);
  WeightedCells cells;
  cells.codes.resize(columns.size());
  std::vector<std::uint8_t> states(columns.size());
  for (const double count : counts) {
    if (count > 0) {
      cells.weights.push_back(count);
      for (const std::size_t axis : axes) cells.codes[axis].push_back(states[axis]);
    }
    for (std::size_t axis = axes.size(); axis-- > 0 && ++states[axis] == columns[axis].states;) {
      states[axis] = 0;
    }
  }
  for (const std::size_t axis : axes) {
    cells.columns.push_back({cells.codes[axis].data(), columns[axis].states});
  }
  return cells;
}

}  // namespace pgmkit::local::tree
