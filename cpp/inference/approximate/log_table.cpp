#include "inference/approximate/log_table.hpp"

#include <algorithm>

namespace pgmkit::inference::approximate {

std::uint32_t stride_of(Node variable, NodeSpan scope, const States& states) {
  std::uint32_t stride = 0;
  for (const Node member : scope) stride = member == variable ? 1 : stride * states[member];
  return stride;
}

void extend_cells(std::vector<std::uint32_t>& cells, std::span<const std::uint32_t> states,
                  std::uint32_t stride) {
  const std::size_t before = cells.size(), width = states.size();
  cells.resize(before * width);
  for (std::size_t index = before; index-- > 0;) {
    const std::uint32_t cell = cells[index];
    for (std::size_t state = 0; state < width; ++state) {
      cells[index * width + state] = cell + stride * states[state];
    }
  }
}

void Section::add(const LogTable& table, Node variable, const States& states) {
  entries_.push_back({table.logs.data(), stride_of(variable, table.scope, states),
                      static_cast<std::uint32_t>(table.scope.size() - 1)});
  for (const Node other : table.scope) {
    if (other != variable) axes_.push_back({other, stride_of(other, table.scope, states)});
  }
}

void Section::read(const Assignment& assignment, std::span<double> sums) const {
  std::ranges::fill(sums, 0.0);
  const Axis* axis = axes_.data();
  for (const Entry& entry : entries_) {
    const double* logs = entry.logs;
    for (const Axis* const end = axis + entry.other_axes; axis != end; ++axis) {
      logs += assignment[axis->variable] * axis->stride;
    }
    for (std::size_t state = 0; state < sums.size(); ++state) {
      sums[state] += logs[state * entry.stride];
    }
  }
}

}  // namespace pgmkit::inference::approximate
