#include "learn/em/patterns.hpp"

#include <algorithm>
#include <cmath>

namespace pgmkit::learn::em {

Node Pattern::place_of(Node variable) const {
  const auto found = std::ranges::lower_bound(unknowns, variable);
  if (found == unknowns.end() || *found != variable) return kNoNode;
  return static_cast<Node>(found - unknowns.begin());
}

RowSplitter::RowSplitter(const IncompleteRows& rows)
    : values(rows.columns.size()),
      rows_(rows),
      is_missing_(values.size()),
      linked_(values.size()),
      group_of_(values.size()) {}

void RowSplitter::split(std::size_t row, ListNumbering& patterns) {
  const auto count = static_cast<Node>(values.size());
  for (Node variable = 0; variable < count; ++variable) {
    const count::Column& column = rows_.columns[variable];
    const double value = column.states == 0
                             ? static_cast<const double*>(column.codes)[row]
                             : column.visit([&](auto* codes) -> double { return codes[row]; });
    is_missing_[variable] = column.states == 0 ? std::isnan(value) : value >= column.states;
    values[variable] = is_missing_[variable] ? 0 : value;
  }

  // Children come first, so a missing value is in a set by its turn if anything depends on it.
  observed.clear();
  unknowns_.clear();
  open_factors_.clear();
  for (Node child = count; child-- > 0;) {
    if (is_missing_[child] && !linked_.contains(child)) continue;
    if (is_missing_[child]) unknowns_.push_back(child);
    if (rows_.was_set[child] && rows_.was_set[child][row]) {
      if (is_missing_[child]) open_factors_.emplace_back(count + child, child);
      continue;
    }
    Node leader = kNoNode;
    for (const Node variable : rows_.scopes[child]) {
      if (!is_missing_[variable]) continue;
      if (leader == kNoNode) leader = variable;
      linked_.join(variable, leader);
    }
    if (leader == kNoNode) {
      observed.push_back(child);
    } else {
      open_factors_.emplace_back(child, leader);
    }
  }

  Node found = 0;
  for (const Node variable : unknowns_) {
    if (linked_.root(variable) != variable) continue;
    if (words_.size() == found) words_.emplace_back();
    words_[found].assign(1, 0);
    group_of_[variable] = found++;
  }
  for (std::size_t place = unknowns_.size(); place-- > 0;) {
    NodeSet& words = words_[group_of_[linked_.root(unknowns_[place])]];
    words.push_back(unknowns_[place]);
    ++words[0];
  }
  for (std::size_t place = open_factors_.size(); place-- > 0;) {
    words_[group_of_[linked_.root(open_factors_[place].second)]].push_back(
        open_factors_[place].first);
  }
  linked_.erase(unknowns_);
  groups.clear();
  for (Node group = 0; group < found; ++group) groups.push_back(patterns.number(words_[group]));
}

void add_in_ranges(std::span<const double> ends, std::span<double> sums, const AddRange& add,
                   Worker worker) {
  // A range must pay for its task, and the copies of the sums take at most 64 MB.
  constexpr double kMinCost = 5e4, kMaxRanges = 64, kMaxCopiedSums = 1 << 23;
  if (ends.empty()) return;
  const auto size = static_cast<double>(sums.size());
  const auto ranges = static_cast<std::size_t>(
      std::min({ends.back() / (kMinCost + 4 * size), kMaxRanges, kMaxCopiedSums / size}));
  if (ranges <= 1) return add(0, ends.size(), sums.data(), worker);
  const auto start = [&](std::size_t range) -> std::size_t {
    if (range == ranges) return ends.size();
    const double cost = ends.back() * static_cast<double>(range) / static_cast<double>(ranges);
    return static_cast<std::size_t>(std::ranges::lower_bound(ends, cost) - ends.begin());
  };
  std::vector<std::vector<double>> parts(ranges);
  worker.for_each(ranges, [&](std::size_t range, Worker own) {
    parts[range].resize(sums.size());
    add(start(range), start(range + 1), parts[range].data(), own);
  });
  for (const std::vector<double>& part : parts) {
    for (std::size_t index = 0; index < sums.size(); ++index) sums[index] += part[index];
  }
}

}  // namespace pgmkit::learn::em
