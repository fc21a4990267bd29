// What is asked of an approximate engine: evidence, alone or completed by each of many rows.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <map>
#include <vector>

#include "base/node.hpp"
#include "math/logarithms.hpp"
#include "model/conditional.hpp"

namespace pgmkit::inference::approximate {

inline constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();
inline constexpr double kNever = math::kLogOfZero;

using States = std::vector<std::uint32_t>;  // of each variable; zero for a number

// Both ends are included.
struct Range {
  double low = kNever, high = -kNever;

  double nearest(double value) const { return std::max(low, std::min(value, high)); }
};

// Each vector has an entry for every variable.
struct Question {
  std::vector<double> values;                    // a code, a number or kMissing
  std::vector<bool> is_set;                      // from outside, so that its parents do not count
  std::vector<std::vector<double>> likelihoods;  // soft evidence; empty if there is none
  std::map<std::size_t, Range> ranges;           // within which some unknown numbers lie
  std::uint32_t group = model::kNewGroup;

  bool is_known(std::size_t variable) const { return !std::isnan(values[variable]); }
  bool is_evidence(std::size_t variable) const {
    return is_known(variable) ? !is_set[variable]
                              : !likelihoods[variable].empty() || ranges.contains(variable);
  }
};

struct Questions {
  Question shared;
  model::Rows rows;  // a column with null codes leaves the shared value; the largest code is a
                     // missing value
  std::size_t count;

  // `question` starts as a copy of `shared`.
  void read(std::size_t row, Question& question) const;
};

// Writable columns, laid out as `Rows` are.
struct Table {
  States states;
  std::vector<void*> columns;

  double get(std::size_t column, std::size_t row) const {
    if (states[column] == 0) return static_cast<const double*>(columns[column])[row];
    return count::Column{columns[column], states[column]}.visit(
        [&](const auto* codes) -> double { return codes[row]; });
  }

  void set(std::size_t column, std::size_t row, double value) const { fill(column, row, 1, value); }

  void fill(std::size_t column, std::size_t first, std::size_t count, double value) const {
    const auto fill_as = [&]<class Value>(const Value*) {
      std::fill_n(static_cast<Value*>(columns[column]) + first, count, static_cast<Value>(value));
    };
    if (states[column] == 0) return fill_as(&value);
    count::Column{columns[column], states[column]}.visit(fill_as);
  }
};

}  // namespace pgmkit::inference::approximate
