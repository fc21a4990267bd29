#include "learn/independence/bit_counter.hpp"

#include <algorithm>
#include <cmath>

namespace pgmkit::learn::independence {
namespace {

// An intersection takes about a five-hundredth of the time of a pass over the codes, and many of
// a large table's cells are empty.
constexpr std::size_t kMaxCells = 1500;
constexpr std::size_t kMaxWordsInLevel = 2'000'000;
constexpr double kMaxMeanWeight = 16;
constexpr std::size_t kMinCodesToFork = 2'000'000;

// Each row as often as its weight says; none if the weights do not allow that.
std::vector<std::uint32_t> repeat_rows(std::span<const double> weights) {
  double total = 0;
  for (const double weight : weights) {
    if (weight != std::floor(weight)) return {};
    total += weight;
  }
  if (total > kMaxMeanWeight * static_cast<double>(weights.size())) return {};
  std::vector<std::uint32_t> rows;
  for (std::uint32_t row = 0; row < weights.size(); ++row) {
    rows.insert(rows.end(), static_cast<std::size_t>(weights[row]), row);
  }
  return rows;
}

}  // namespace

BitCounter::BitCounter(const Sample& sample, Worker worker)
    : sample_(sample),
      kernels_(*sample.kernels->bits),
      columns_(sample.variables.size()),
      scratch_(worker.thread_count()) {
  const std::vector<std::uint32_t> repeated = repeat_rows(sample.weights);
  lines_ = ((sample.weights.empty() ? sample.rows : repeated.size()) + 511) / 512;
  words_ = 8 * lines_;
  if (words_ == 0) return;
  worker.forking_if(sample.rows * columns_.size() >= kMinCodesToFork)
      .for_each(columns_.size(),
                [&](std::size_t node, Worker) { pack(static_cast<Node>(node), repeated); });
}

void BitCounter::pack(Node node, std::span<const std::uint32_t> repeated_rows) {
  const count::Column& column = sample_.categories(node);
  if (sample_.variables[node].column.is_numeric() || column.states > kMaxStates) return;
  std::span codes(static_cast<const std::uint8_t*>(column.codes), sample_.rows);
  std::vector<std::uint8_t> copy(repeated_rows.size());
  std::ranges::transform(repeated_rows, copy.begin(), [&](auto row) { return codes[row]; });
  if (!copy.empty()) codes = copy;
  Level& level = columns_[node];
  level.storage.resize(column.states * lines_);
  for (std::uint8_t state = 0; state < column.states; ++state) {
    std::uint64_t* rows = level.words() + state * words_;
    kernels_.pack_state(codes.data(), codes.size(), state, rows);
    if (const std::size_t size = kernels_.count_common(rows, rows, words_)) {
      level.cells.push_back({rows, state, size});
    }
  }
}

bool BitCounter::suits(NodeSpan axes) const {
  std::size_t cells = 1;
  for (const Node axis : axes) {
    if (columns_[axis].storage.empty()) return false;
    if (cells * words_ > kMaxWordsInLevel && axes.size() > 2) return false;
    cells *= sample_.categories(axis).states;
    if (cells > kMaxCells) return false;
  }
  return true;
}

void BitCounter::split(const std::vector<Cell>& coarse, Node axis, Level& level) const {
  const std::vector<Cell>& states = columns_[axis].cells;
  level.storage.resize(std::max(level.storage.size(), coarse.size() * states.size() * lines_));
  level.cells.clear();
  for (const Cell& cell : coarse) {
    for (const Cell& state : states) {
      std::uint64_t* rows = level.words() + level.cells.size() * words_;
      if (const std::size_t size = kernels_.intersect(cell.rows, state.rows, words_, rows)) {
        const std::size_t number = cell.number * sample_.categories(axis).states + state.number;
        level.cells.push_back({rows, number, size});
      }
    }
  }
}

std::span<const BitCounter::Cell> BitCounter::partition(NodeSpan axes, Worker worker) {
  auto& [levels, valid_levels] = scratch_[worker.index()];
  if (levels.size() < axes.size()) levels.resize(axes.size());
  for (std::size_t index = 0; index < axes.size(); ++index) {
    if (index < valid_levels && levels[index].axis == axes[index]) continue;
    valid_levels = index + 1;
    levels[index].axis = axes[index];
    if (index == 0) {
      levels[0].cells = columns_[axes[0]].cells;
    } else {
      split(levels[index - 1].cells, axes[index], levels[index]);
    }
  }
  return levels[axes.size() - 1].cells;
}

void BitCounter::count(const Cell& cell, Node axis, double* counts) const {
  const std::vector<Cell>& states = columns_[axis].cells;
  // Without missing values, the last state has the rows that the others leave.
  const Cell* inferred = sample_.variables[axis].has_missing ? nullptr : &states.back();
  std::size_t left = cell.size;
  for (auto state = states.begin(); state != states.end() && left > 0; ++state) {
    const std::size_t size =
        &*state == inferred ? left : kernels_.count_common(cell.rows, state->rows, words_);
    counts[state->number] = static_cast<double>(size);
    left -= size;
  }
}

}  // namespace pgmkit::learn::independence
