#include "inference/mixed/packed_rows.hpp"

#include <algorithm>

#include "math/normal.hpp"

namespace pgmkit::inference::mixed {

PackedRows::PackedRows(const model::Network& network, const FilledRows& source)
    : table{source.table.states, {}},
      network_(network),
      source_(source),
      storage_(network.size(),
               Reals(std::clamp<std::size_t>(source.count, 256, count::kBlockRows))),
      groups_(room()),
      rows_{{}, source.groups ? groups_.data() : nullptr} {
  for (std::size_t node = 0; node < network.size(); ++node) {
    table.columns.push_back(storage_[node].data());
    rows_.columns.push_back({storage_[node].data(), table.states[node]});
  }
}

// Calls use(the source's column, the packed one), with pointers of the right type.
template <class Use>
void PackedRows::with_columns(std::size_t node, Use use) const {
  const auto use_as = [&]<class Value>(const Value*) {
    use(static_cast<Value*>(source_.table.columns[node]), static_cast<Value*>(table.columns[node]));
  };
  if (table.states[node] == 0) return use_as(storage_[node].data());
  rows_.columns[node].visit(use_as);
}

void PackedRows::pack(const Move& move, std::vector<std::size_t> chosen) {
  move_ = &move;
  chosen_ = std::move(chosen);
  for (const std::size_t node : move.columns) {
    with_columns(node, [&](const auto* all, auto* packed) {
      for (const std::size_t row : chosen_) *packed++ = all[row];
    });
  }
  for (std::size_t row = 0; source_.groups && row < size(); ++row) {
    groups_[row] = source_.groups[chosen_[row]];
  }
}

void PackedRows::unpack(std::size_t node) const {
  with_columns(node, [&](auto* all, const auto* packed) {
    for (const std::size_t row : chosen_) all[row] = *packed++;
  });
}

Reals PackedRows::values(std::size_t node) const {
  Reals found(size());
  with_columns(node, [&](auto*, auto* packed) { std::copy_n(packed, size(), found.begin()); });
  return found;
}

void PackedRows::draw(std::size_t node, Random random) {
  network_.distribution(node).draw(rows_, network_.family(node), {0, size()}, random,
                                   table.columns[node]);
}

Reals PackedRows::normal_scores(std::size_t node, Random& random) const {
  Reals scores(size()), through(size());
  network_.distribution(node).normal_scores(rows_, network_.family(node), {0, size()},
                                            scores.data(), through.data());
  for (std::size_t row = 0; row < size(); ++row) {
    scores[row] = math::truncated_normal_quantile(scores[row], through[row], random.uniform());
  }
  return scores;
}

void PackedRows::place_at_scores(std::size_t node, const Reals& scores) {
  network_.distribution(node).at_normal_scores(rows_, network_.family(node), {0, size()},
                                               scores.data(), numbers(node));
}

void PackedRows::add_logs(std::size_t node, Reals& totals) const {
  network_.distribution(node).add_log_probabilities(rows_, network_.family(node), {0, size()},
                                                    totals.data());
}

Reals PackedRows::logs_of_children() const {
  Reals totals(size()), before;
  for (const std::size_t child : move_->children) {
    const bool* const is_set = source_.set[child];
    if (is_set) before = totals;
    add_logs(child, totals);
    for (std::size_t row = 0; is_set && row < size(); ++row) {
      if (is_set[chosen_[row]]) totals[row] = before[row];
    }
  }
  return totals;
}

Reals PackedRows::logs_of_blanket(std::size_t node) const {
  Reals totals = logs_of_children();
  add_logs(node, totals);
  return totals;
}

}  // namespace pgmkit::inference::mixed
