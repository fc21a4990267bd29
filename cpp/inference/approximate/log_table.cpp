#include "inference/approximate/log_table.hpp"

#include <algorithm>

namespace pgmkit::inference::approximate {

namespace {

// Many cells are zeros or the largest, and need no exponential.
double relative(double log) {
  if (log == kNever) return 0;
  return log == 0 ? 1 : std::exp(log);
}

}  // namespace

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

double soft_maximum(std::span<const double> logs, double softness, std::size_t stride) {
  double largest = kNever;
  for (std::size_t cell = 0; cell < logs.size(); cell += stride) {
    largest = std::max(largest, logs[cell]);
  }
  if (softness == 0 || largest == kNever) return largest;
  double total = 0;
  for (std::size_t cell = 0; cell < logs.size(); cell += stride) {
    total += relative((logs[cell] - largest) / softness);
  }
  return largest + softness * std::log(total);
}

double normalise(std::span<double> logs) {
  const double largest = std::ranges::max(logs);
  if (largest == kNever) return kNever;
  double total = 0;
  for (double& log : logs) {
    total += log = relative(log - largest);
  }
  for (double& probability : logs) probability /= total;
  return largest + std::log(total);
}

std::uint32_t pick(std::span<const double> probabilities, double uniform) {
  std::uint32_t chosen = 0;
  for (std::uint32_t state = 0; state < probabilities.size() && uniform >= 0; ++state) {
    if (probabilities[state] > 0) chosen = state;
    uniform -= probabilities[state];
  }
  return chosen;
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
