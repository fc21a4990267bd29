#include "inference/blanket/blanket.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <stdexcept>
#include <type_traits>

#include "math/logarithms.hpp"
#include "model/regression_nodes.hpp"
#include "model/table.hpp"

namespace pgmkit::inference::blanket {
namespace {

constexpr std::size_t kBlockWeights = 4096;  // so that a block's totals stay in the first cache
constexpr std::size_t kWeightsWorthThreads = 200'000;

// One block of a family's columns, numbered from zero, with every missing value replaced by a valid
// value.
class FilledBlock {
 public:
  explicit FilledBlock(count::RowBlock block) : block_(block) {}

  model::Rows rows;

  // Returns whether the column has missing values, and marks their rows.
  bool append(count::Column column, bool* marks) {
    if (column.states == 0) {
      const auto is_missing = [](double number) { return std::isnan(number); };
      return append(static_cast<const double*>(column.codes), 0, is_missing, marks);
    }
    return column.visit([&]<class Code>(const Code* codes) {
      const auto is_missing = [states = Code(column.states)](Code code) { return code >= states; };
      return append(codes, column.states, is_missing, marks);
    });
  }

  // Returns the storage of a new column of zeros.
  void* append_blank(std::uint32_t states) {
    void* const storage = copies_.emplace_back(block_.size * sizeof(double)).data();
    rows.columns.push_back({storage, states});
    return storage;
  }

 private:
  template <class Value>
  bool append(const Value* column, std::uint32_t states, auto is_missing, bool* marks) {
    const std::size_t size = block_.size;
    if (column == nullptr) {
      append_blank(states);
      std::fill_n(marks, size, true);
      return true;
    }
    const Value* const values = column + block_.first;
    std::uint8_t has_missing = 0;
    for (std::size_t row = 0; row < size; ++row) has_missing |= is_missing(values[row]);
    if (!has_missing) {
      rows.columns.push_back({values, states});
      return false;
    }
    Value* const filled = static_cast<Value*>(append_blank(states));
    for (std::size_t row = 0; row < size; ++row) {
      const bool missing = is_missing(values[row]);
      marks[row] |= missing;
      filled[row] = missing ? Value{} : values[row];
    }
    return true;
  }

  count::RowBlock block_;
  std::vector<std::vector<std::byte>> copies_;
};

// `logs` has the axes (before, states, after).
std::vector<double> with_axis_last(std::span<const double> logs, std::size_t states,
                                   std::size_t after) {
  std::vector<double> moved(logs.size() + states);
  for (std::size_t cell = 0; cell < logs.size(); ++cell) {
    const std::size_t others = cell / (states * after) * after + cell % after;
    moved[others * states + cell / after % states] = logs[cell];
  }
  return moved;
}

void add_table_rows(const double* __restrict logs, std::span<const std::uint32_t> cells,
                    std::size_t states, double* __restrict totals) {
  const auto add = [&](auto width) {
    for (std::size_t row = 0; row < cells.size(); ++row) {
      for (std::size_t state = 0; state < width; ++state) {
        totals[row * width + state] += logs[cells[row] * width + state];
      }
    }
  };
  if (states == 2) return add(std::integral_constant<std::size_t, 2>{});
  if (states == 3) return add(std::integral_constant<std::size_t, 3>{});
  if (states == 4) return add(std::integral_constant<std::size_t, 4>{});
  add(states);
}

std::vector<model::Moments> moments_by_state(const model::Conditional& child,
                                             count::Column parent) {
  return parent.visit([&]<class Code>(const Code*) {
    std::vector<model::Moments> moments;
    for (Code code = 0; code < parent.states; ++code) {
      const double number = 0;
      moments.push_back(*child.moments({{{&code, parent.states}, {&number, 0}}}, {0, 1}, 0));
    }
    return moments;
  });
}

void write_log_densities(model::Moments normal, std::span<const double> numbers, double* logs) {
  const double inverse = 1 / normal.sd;
  const double log_peak = -std::log(normal.sd * std::sqrt(2 * std::numbers::pi));
  for (const double number : numbers) {
    const double distance = (number - normal.mean) * inverse;
    *logs++ = log_peak - distance * distance / 2;
  }
}

// Returns false if no state has any weight, or a density overflowed.
bool normalise(std::span<double> logs, bool as_logs) {
  if (!as_logs) return std::isfinite(math::softmax(logs));
  const double largest = std::ranges::max(logs);
  double total = 0;
  for (double& log : logs) total += log -= largest;
  return !std::isnan(total);
}

}  // namespace

Blanket::Blanket(const model::Network& network, const std::vector<std::uint32_t>& states,
                 std::size_t target)
    : network_(network), target_(target), states_(states.at(target)) {
  model::Rows shapes;
  for (const std::uint32_t count : states) shapes.columns.push_back({nullptr, count});
  network.require_fit(shapes);
  if (states_ == 0) throw std::invalid_argument("the target must be categorical");
  std::vector<std::size_t> families(network.size());
  for (std::size_t node = 0; node < network.size(); ++node) {
    for (const std::size_t member : network.family(node)) ++families[member];
  }
  for (std::size_t node = target; node < network.size(); ++node) {
    const count::Axes& family = network.family(node);
    const auto place = std::ranges::find(family, target);
    if (place == family.end()) continue;
    Term term{&network.distribution(node), family, families[node] == 1, {}, {}};
    if (const auto* table = dynamic_cast<const model::TableNode*>(term.distribution)) {
      const std::size_t after =
          count::cell_count(shapes.columns, std::span(place + 1, family.end()));
      term.logs = with_axis_last(table->logs(), states_, after);
      std::erase(term.family, target);
    } else if (family.size() == 2 && dynamic_cast<const model::NormalNode*>(term.distribution)) {
      term.normals = moments_by_state(*term.distribution, shapes.columns[target]);
    }
    terms_.push_back(std::move(term));
  }
}

void Blanket::weigh(const model::Rows& rows, bool as_logs, std::span<double> weights,
                    std::span<bool> is_open, Worker worker) const {
  network_.require_fit(rows);
  const std::size_t count = is_open.size();
  const std::size_t step = std::clamp<std::size_t>(kBlockWeights / states_, 64, count::kBlockRows);
  worker.forking_if(weights.size() * terms_.size() > kWeightsWorthThreads)
      .for_each((count + step - 1) / step, [&](std::size_t index, Worker) {
        const count::RowBlock block{index * step, std::min(step, count - index * step)};
        const std::span totals = weights.subspan(block.first * states_, block.size * states_);
        bool* const open = &is_open[block.first];
        std::ranges::fill(totals, 0.0);
        std::fill_n(open, block.size, false);
        for (const Term& term : terms_) add(term, rows, block, totals.data(), open);
        for (std::size_t row = 0; row < block.size; ++row) {
          const std::span logs = totals.subspan(row * states_, states_);
          open[row] |= !normalise(logs, as_logs);
        }
      });
}

void Blanket::add(const Term& term, const model::Rows& rows, count::RowBlock block, double* totals,
                  bool* is_open) const {
  FilledBlock filled(block);
  filled.rows.groups = rows.groups ? rows.groups + block.first : nullptr;
  std::array<bool, count::kBlockRows> is_skipped, lacks_member;
  std::fill_n(is_skipped.begin(), block.size, false);
  std::fill_n(lacks_member.begin(), block.size, false);
  bool has_missing = false;
  void* target_codes = nullptr;
  for (const std::size_t member : term.family) {
    if (member == target_) {
      target_codes = filled.append_blank(static_cast<std::uint32_t>(states_));
    } else {
      const bool sums_out = term.is_leaf && member > target_ && member == term.family.back();
      has_missing |=
          filled.append(rows.columns[member], (sums_out ? is_skipped : lacks_member).data());
    }
  }
  if (has_missing) {
    for (std::size_t row = 0; row < block.size; ++row) {
      is_open[row] |= lacks_member[row] & int{!is_skipped[row]};
    }
  }
  count::Axes axes(term.family.size());
  std::iota(axes.begin(), axes.end(), 0);
  const count::RowBlock whole{0, block.size};

  if (!term.logs.empty()) {
    std::array<std::uint32_t, count::kBlockRows> cells;
    count::locate_cells(filled.rows.columns, axes, whole, cells.data());
    if (has_missing) {
      const auto zeros = static_cast<std::uint32_t>(term.logs.size() / states_ - 1);
      for (std::size_t row = 0; row < block.size; ++row) {
        cells[row] = std::max(cells[row], zeros * is_skipped[row]);
      }
    }
    return add_table_rows(term.logs.data(), {cells.data(), block.size}, states_, totals);
  }
  std::array<double, count::kBlockRows> logs;
  for (std::size_t state = 0; state < states_; ++state) {
    if (!term.normals.empty() && !rows.groups) {
      write_log_densities(term.normals[state], {filled.rows.numbers(1, whole), block.size},
                          logs.data());
    } else {
      rows.columns[target_].visit([&]<class Code>(const Code*) {
        std::fill_n(static_cast<Code*>(target_codes), block.size, static_cast<Code>(state));
      });
      std::fill_n(logs.begin(), block.size, 0.0);
      term.distribution->add_log_probabilities(filled.rows, axes, whole, logs.data());
    }
    if (has_missing) {
      for (std::size_t row = 0; row < block.size; ++row)
        logs[row] = is_skipped[row] ? 0 : logs[row];
    }
    for (std::size_t row = 0; row < block.size; ++row) {
      totals[row * states_ + state] += logs[row];
    }
  }
}

}  // namespace pgmkit::inference::blanket
