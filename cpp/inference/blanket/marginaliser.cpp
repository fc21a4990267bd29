#include "inference/blanket/marginaliser.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "math/logarithms.hpp"
#include "math/matrix.hpp"
#include "model/regression_nodes.hpp"

namespace pgmkit::inference::blanket {
namespace {

// An integral's time is cubic in its missing numbers: some milliseconds at this limit.
constexpr std::size_t kMaxNumbers = 256, kRowsPerTask = 64;

}  // namespace

Marginaliser::Marginaliser(const model::Network& network, const model::Rows& rows,
                           std::size_t target, std::size_t max_assignments)
    : network_(network),
      rows_(rows),
      target_(target),
      max_assignments_(max_assignments),
      cells_(network.size() + 1),
      is_missing_(network.size()),
      is_needed_(network.size()),
      linked_(network.size() + 1),
      place_(network.size()),
      components_(network.size() + 1),
      steps_(network.size()) {
  for (std::size_t node = 0; node < network_.size(); ++node) {
    const std::uint32_t states = rows.columns[node].states;
    const void* storage = &cells_[node].number;
    if (states > 0) storage = &cells_[node].code;
    if (states > count::kMaxOneByteStates) storage = &cells_[node].wide_code;
    one_.columns.push_back({storage, states});
  }
}

bool Marginaliser::weigh(std::size_t row, std::span<double> logs, Worker worker) {
  load(row);
  find_components();
  std::ranges::fill(logs, 0.0);
  return std::ranges::all_of(components_, [&](const Component& component) {
    return !component.has_target || add(component, logs, worker);
  });
}

void Marginaliser::load(std::size_t row) {
  one_.groups = rows_.groups ? rows_.groups + row : nullptr;
  for (std::size_t node = 0; node < network_.size(); ++node) {
    const count::Column column = rows_.columns[node];
    if (column.codes == nullptr || node == target_) {
      is_missing_[node] = node != target_;
    } else if (column.states == 0) {
      cells_[node].number = *rows_.numbers(node, {row, 1});
      is_missing_[node] = std::isnan(cells_[node].number);
    } else {
      const auto code = column.visit([&](const auto* codes) -> std::size_t { return codes[row]; });
      set_code(node, code);
      is_missing_[node] = code >= column.states;
    }
  }
}

void Marginaliser::set_code(std::size_t node, std::size_t code) {
  cells_[node].code = static_cast<std::uint8_t>(code);
  cells_[node].wide_code = static_cast<std::uint16_t>(code);
}

// A missing value with nothing observed below it sums to one, and is left out.
void Marginaliser::find_components() {
  std::ranges::fill(is_needed_, false);
  linked_.clear();
  const auto first_missing = [&](const count::Axes& family) {
    const auto found =
        std::ranges::find_if(family, [&](auto member) { return is_missing_[member]; });
    return found == family.end() ? target_ : *found;
  };
  for (Component& component : components_) {
    for (count::Axes* list : {&component.nodes, &component.labels, &component.numbers})
      list->clear();
    component.has_target = false;
  }
  for (std::size_t node = network_.size(); node-- > 0;) {
    if (is_missing_[node] && !is_needed_[node]) continue;
    const std::size_t anchor = first_missing(network_.family(node));
    for (const std::size_t member : network_.family(node)) {
      is_needed_[member] = true;
      if (is_missing_[member]) linked_.join(member, anchor);
    }
  }
  for (std::size_t node = 0; node < network_.size(); ++node) {
    if (!is_needed_[node]) continue;
    const count::Axes& family = network_.family(node);
    const std::size_t anchor = first_missing(family);
    const bool has_target =
        target_ == network_.size() || std::ranges::find(family, target_) != family.end();
    if (anchor == target_ && !has_target) continue;
    Component& component = components_[linked_.root(anchor)];
    component.nodes.push_back(node);
    component.has_target |= has_target;
    if (!is_missing_[node]) continue;
    count::Axes& missing = one_.columns[node].states == 0 ? component.numbers : component.labels;
    place_[node] = missing.size();
    missing.push_back(node);
  }
}

bool Marginaliser::has_missing_number(std::size_t node) const {
  return std::ranges::any_of(network_.family(node), [&](std::size_t member) {
    return is_missing_[member] && one_.columns[member].states == 0;
  });
}

bool Marginaliser::add(const Component& component, std::span<double> logs, Worker worker) {
  std::size_t assignments = 1;
  for (const std::size_t label : component.labels) {
    if ((assignments *= one_.columns[label].states) > max_assignments_) return false;
  }
  const auto has_closed_form = [&](std::size_t node) {
    return !has_missing_number(node) ||
           dynamic_cast<const model::NormalNode*>(&network_.distribution(node));
  };
  if (component.numbers.size() > kMaxNumbers ||
      !std::ranges::all_of(component.nodes, has_closed_form)) {
    return false;
  }
  terms_.resize(assignments);
  for (std::size_t state = 0; state < logs.size(); ++state) {
    set_code(target_, state);
    for (std::size_t assignment = 0; assignment < assignments; ++assignment) {
      if (assignment % 16 == 15) worker.checkpoint();
      std::size_t rest = assignment;
      for (const std::size_t label : component.labels) {
        set_code(label, rest % one_.columns[label].states);
        rest /= one_.columns[label].states;
      }
      terms_[assignment] = log_integral(component);
    }
    logs[state] += math::log_sum_exp(terms_);
  }
  return true;
}

// Each missing number is measured from its mean given its parents, in units of its sd, so that
// neither offsets nor units cost precision. A family's standardised residual is linear in those.
double Marginaliser::log_integral(const Component& component) {
  const std::size_t size = component.numbers.size() + 1;
  triangle_.assign(size * size, 0);
  double total = 0;
  for (const std::size_t node : component.nodes) {
    const model::Conditional& distribution = network_.distribution(node);
    const count::Axes& family = network_.family(node);
    if (!has_missing_number(node)) {
      distribution.add_log_probabilities(one_, family, {0, 1}, &total);
      continue;
    }
    const auto [mean, sd] = *distribution.moments(one_, family, 0);
    equation_.assign(size, 0);
    if (is_missing_[node]) {
      cells_[node].number = mean;
      steps_[node] = sd;
      equation_[place_[node]] = 1;
    } else {
      equation_.back() = (cells_[node].number - mean) / sd;
      total -= std::log(sd * std::sqrt(2 * std::numbers::pi));
    }
    for (const std::size_t parent : std::span(family).first(family.size() - 1)) {
      if (!is_missing_[parent] || one_.columns[parent].states != 0) continue;
      const double centre =
          std::exchange(cells_[parent].number, cells_[parent].number + steps_[parent]);
      equation_[place_[parent]] = (mean - distribution.moments(one_, family, 0)->mean) / sd;
      cells_[parent].number = centre;
    }
    math::rotate_into(triangle_, equation_);
  }
  for (std::size_t pivot = 0; pivot + 1 < size; ++pivot) {
    total -= std::log(triangle_[pivot * size + pivot]);
  }
  return total - triangle_.back() * triangle_.back() / 2;
}

void sum_out_missing(const model::Network& network, const model::Rows& rows,
                     std::size_t max_assignments, std::span<double> totals, Worker worker) {
  network.require_fit(rows);
  const std::size_t tasks = (totals.size() + kRowsPerTask - 1) / kRowsPerTask;
  worker.for_each(tasks, [&](std::size_t task, Worker inner) {
    Marginaliser sums(network, rows, network.size(), max_assignments);
    const std::size_t end = std::min((task + 1) * kRowsPerTask, totals.size());
    for (std::size_t row = task * kRowsPerTask; row < end; ++row) {
      if (!sums.weigh(row, totals.subspan(row, 1), inner)) totals[row] = NAN;
    }
  });
}

}  // namespace pgmkit::inference::blanket
