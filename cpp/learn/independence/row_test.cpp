#include "learn/independence/row_test.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "learn/independence/design.hpp"

namespace pgmkit::learn::independence {
namespace {

using Values = Design::Values;

// Interactions, as products or as strata, may take up one row in this many.
constexpr double kRowsPerInteraction = 15;
// These bound the work on a large blanket. They cover all pairs among eight numbers, and all
// contrasts of five states.
constexpr double kMaxProducts = 32;
constexpr std::size_t kMaxIndices = 4;
// The added terms nearly repeat each other. With this ridge neither their order nor rounding
// counts.
constexpr double kRidge = 1e-6;

void split(Strata& strata, const basis::Levels& levels, const count::RowSet& rows) {
  constexpr std::uint32_t kUnseen = ~std::uint32_t{0};
  const bool is_dense = strata.count * levels.count <= 4 * rows.size;
  std::vector<std::uint32_t> dense(is_dense ? strata.count * levels.count : 0, kUnseen);
  std::unordered_map<std::size_t, std::uint32_t> sparse;
  strata.count = 0;
  for (std::size_t index = 0; index < rows.size; ++index) {
    const std::size_t key = strata.of_row[index] * levels.count + levels.of(rows.row(index));
    std::uint32_t& number = is_dense ? dense[key] : sparse.try_emplace(key, kUnseen).first->second;
    if (number == kUnseen) number = static_cast<std::uint32_t>(strata.count++);
    strata.of_row[index] = number;
  }
}

basis::Levels states_of(const basis::Column& column) {
  return {column.source.categories.states, column.source.categories};
}

// The squared length of a row's whitened residuals.
struct Lengths {
  Values lead, all;
};

Lengths lengths_of(const std::vector<Values>& whitened, double leads) {
  Lengths lengths{{}, Values(whitened[0].size())};
  for (std::size_t k = 0; k < whitened.size(); ++k) {
    for (std::size_t row = 0; row < lengths.all.size(); ++row) {
      lengths.all[row] += whitened[k][row] * whitened[k][row];
    }
    if (static_cast<double>(k + 1) == leads) lengths.lead = lengths.all;
  }
  return lengths;
}

FourthMoments fourth_moments(const Lengths& x, const Lengths& y, const Values& weights,
                             double rows) {
  FourthMoments found;
  for (std::size_t row = 0; row < weights.size(); ++row) {
    const double share = weights[row] / rows;
    for (const auto& [side, products] : {std::pair(&x, &found.of_x), std::pair(&y, &found.of_y)}) {
      (*products)[0] += share * side->lead[row] * side->lead[row];
      (*products)[1] += share * side->lead[row] * side->all[row];
      (*products)[2] += share * side->all[row] * side->all[row];
    }
    found.of_both.lead += share * x.lead[row] * y.lead[row];
    found.of_both.all += share * x.all[row] * y.all[row];
  }
  return found;
}

class RowTest {
 public:
  RowTest(Expansion expansion, const count::RowSet& rows, RowTestOptions options,
          const kernels::GaussianKernels& kernels, Worker worker)
      : basis_(std::move(expansion.columns)),
        rows_(rows),
        options_(options),
        kernels_(kernels),
        worker_(worker),
        design_(basis_, rows, worker),
        is_stratum_(basis_.columns.size()),
        x_has_many_states_(basis_.columns[0].has_many_states && !options.is_between_groups),
        are_exchangeable_(basis_.columns.size() == 2 &&
                          (expansion.groups.count == 0 || options.is_between_groups)) {
    Strata strata{std::vector<std::uint32_t>(rows.size), 1};
    if (expansion.groups.count > 0) split(strata, expansion.groups, rows);
    if (options.is_between_groups) {
      design_.average_within(std::exchange(strata, {{}, 1}));
    } else {
      stratify(strata);
    }
    if (options.has_interactions) remember_uncentred();
    if (strata.count > 1) design_.centre_within(std::move(strata));
    const double spare_rows = design_.spare_rows();
    room_ = spare_rows / kRowsPerInteraction;
    for (std::size_t place = 0; place < basis_.columns.size(); ++place) {
      const basis::Column& column = basis_.columns[place];
      UsedTerms used(column, column.first, basis_.columns.size() - 2, spare_rows);
      if (place < 2) ends_[place] = std::move(used.tested);
      if (place >= 2 && !is_stratum_[place]) std::ranges::copy(used.all, back_inserter(given_));
    }
  }

  RowFit fit() {
    if (x_has_many_states_) ends_[0] = {};
    if (options_.has_interactions) add_products();
    RowFit found{regress(), {}, {}};
    Trace& trace = found.trace;
    const auto has_ranks = [&] {
      return trace.y_rank.lead > 0 && (x_has_many_states_ || trace.x_rank.lead > 0);
    };
    if (options_.has_interactions && has_ranks() && !given_.empty() && room_ >= 1) {
      add_curves();
      trace = regress();
    }
    if (!options_.keeps_residuals || !has_ranks()) return found;
    for (const std::size_t side : {0, 1}) {
      found.whitened[side] = design_.values_of(residuals_.whitened(side), moments_, worker_);
    }
    const auto& [x, y] = found.whitened;
    const Lengths of_x =
        x_has_many_states_ ? compare_states(y, trace) : lengths_of(x, trace.x_rank.lead);
    found.fourth =
        fourth_moments(of_x, lengths_of(y, trace.y_rank.lead), design_.weights(), trace.rows);
    found.fourth->of_both.lead -= 2 * trace.squares.lead;
    found.fourth->of_both.all -= 2 * trace.squares.all;
    found.fourth->are_exchangeable = are_exchangeable_;
    return found;
  }

 private:
  // By the given labels that have many states and, if the rows allow it, by all discrete columns.
  void stratify(Strata& strata) {
    const auto split_by = [&](Strata& chosen, std::vector<bool>& marks, auto is_wanted) {
      for (std::size_t place = 2; place < marks.size(); ++place) {
        if (marks[place] || !is_wanted(basis_.columns[place])) continue;
        split(chosen, states_of(basis_.columns[place]), rows_);
        marks[place] = true;
      }
    };
    split_by(strata, is_stratum_, [](const auto& column) { return column.has_many_states; });
    if (!options_.has_interactions) return;
    Strata finer = strata;
    std::vector<bool> marks = is_stratum_;
    split_by(finer, marks, [](const auto& column) { return !column.source.is_numeric(); });
    const auto added = static_cast<double>(finer.count - strata.count);
    if (added * kRowsPerInteraction > design_.spare_rows()) return;
    strata = std::move(finer);
    is_stratum_ = std::move(marks);
  }

  // What interactions are made from, before the strata's means are taken out.
  void remember_uncentred() {
    if (basis_.columns.size() == 2) return;
    for (const basis::Column& column : basis_.columns) {
      factors_.emplace_back();
      for (const basis::Term term : column.factors) factors_.back().push_back(design_[term]);
    }
  }

  Trace regress() {
    moments_ = design_.moments(kernels_, worker_);
    for (std::size_t term = basis_.size(); term < moments_.size; ++term) {
      moments_.matrix[term * (moments_.stride + 1)] *= 1 + kRidge;
    }
    return residuals_.trace(moments_, given_, ends_[0], ends_[1], design_.spare_rows());
  }

  // A further given term.
  template <class ValueAt>
  void add(ValueAt value_at) {
    --room_;
    worker_.checkpoint();
    Values values(design_.weights().size());
    for (std::size_t row = 0; row < values.size(); ++row) values[row] = value_at(row);
    given_.push_back(design_.add(std::move(values)));
  }

  // Of the given columns, two at a time. They leave half of the room for the curves.
  void add_products() {
    const double kept = std::max(room_ / 2, room_ - kMaxProducts);
    for (std::size_t a = 3; a < factors_.size(); ++a) {
      for (std::size_t b = 2; b < a; ++b) {
        if (is_stratum_[a] && is_stratum_[b]) continue;
        for (const Values& left : factors_[a]) {
          for (const Values& right : factors_[b]) {
            if (room_ - 1 >= kept) add([&](std::size_t row) { return left[row] * right[row]; });
          }
        }
      }
    }
  }

  // Powers of the fitted values of x and y, as in Ramsey's RESET, which follow any link function.
  void add_curves() {
    const std::array<std::vector<Values>, 2> indices{fitted(0), fitted(1)};
    for (const int power : {2, 1, 3, 4, 5}) {
      if (room_ < static_cast<double>(indices[0].size() + indices[1].size())) return;
      for (const std::vector<Values>& side : indices) {
        if (power > 3 && side.size() > 1) continue;  // a label's link is smoother than a wave
        for (const Values& index : side) {
          add([&](std::size_t row) {
            double product = index[row];
            for (int done = 1; done < power; ++done) product *= index[row];
            return product;
          });
        }
      }
    }
  }

  // Of the first leading terms of x or y, standardised and squashed into the range from -1 to 1.
  std::vector<Values> fitted(std::size_t side) const {
    std::vector<Values> found;
    const Values& weights = design_.weights();
    const std::size_t count = std::min({factors_[side].size(), ends_[side].leads, kMaxIndices});
    for (std::size_t k = 0; k < count; ++k) {
      Values values =
          std::move(design_.values_of({residuals_.residual(side, k)}, moments_, worker_)[0]);
      const double scale = moments_.scales[ends_[side].terms[k]] * std::sqrt(moments_.rows);
      double sum = 0, squares = 0;
      for (std::size_t row = 0; row < values.size(); ++row) {
        values[row] = factors_[side][k][row] * scale - values[row];
        sum += weights[row] * values[row];
        squares += weights[row] * values[row] * values[row];
      }
      const double mean = sum / moments_.rows, variance = squares / moments_.rows - mean * mean;
      if (variance < basis::kMinPivot) continue;
      for (double& value : values) {
        value = (value - mean) / std::sqrt(3 * variance + (value - mean) * (value - mean));
      }
      found.push_back(std::move(values));
    }
    return found;
  }

  // An analysis of variance of y's residuals by the states of x, which completes the trace.
  Lengths compare_states(const std::vector<Values>& y, Trace& trace) const {
    Strata states{std::vector<std::uint32_t>(rows_.size), 1};
    split(states, states_of(basis_.columns[0]), rows_);
    const Values& weights = design_.weights();
    Values totals(states.count), lengths;
    for (std::size_t row = 0; row < rows_.size; ++row) totals[states.of_row[row]] += weights[row];
    for (const std::uint32_t state : states.of_row)
      lengths.push_back(trace.rows / totals[state] - 1);
    for (std::size_t k = 0; k < y.size(); ++k) {
      Values sums(states.count);
      for (std::size_t row = 0; row < rows_.size; ++row) {
        sums[states.of_row[row]] += weights[row] * y[k][row];
      }
      for (std::size_t state = 0; state < states.count; ++state) {
        trace.squares.all += sums[state] * sums[state] / totals[state] / trace.rows;
      }
      if (static_cast<double>(k + 1) == trace.y_rank.lead) trace.squares.lead = trace.squares.all;
    }
    // The means are all zero if the strata determine the states.
    const bool varies = trace.squares.all > basis::kMinPivot;
    trace.x_rank.lead = trace.x_rank.all = varies ? static_cast<double>(states.count - 1) : 0;
    return {lengths, lengths};
  }

  const basis::Basis basis_;
  const count::RowSet rows_;
  const RowTestOptions options_;
  const kernels::GaussianKernels& kernels_;
  const Worker worker_;
  Design design_;
  std::vector<bool> is_stratum_;  // by column
  const bool x_has_many_states_, are_exchangeable_;
  std::vector<std::vector<Values>> factors_;  // by column
  basis::Terms given_;
  double room_;  // for more of them
  std::array<TestedTerms, 2> ends_;
  basis::Moments moments_;
  Residuals residuals_;
};

}  // namespace

RowFit fit_rows(Expansion expansion, const count::RowSet& rows, RowTestOptions options,
                const kernels::GaussianKernels& kernels, Worker worker) {
  const auto width = [&](std::size_t place) {
    const basis::Column& column = expansion.columns[place];
    return column.has_many_states ? column.source.categories.states : 0;
  };
  if (width(1) > width(0)) std::swap(expansion.columns[0], expansion.columns[1]);
  // Where a label gets a mean for each state, its few terms are not needed.
  for (std::size_t place = 0; place < expansion.columns.size(); ++place) {
    basis::Column& column = expansion.columns[place];
    if (place == 1 || !column.has_many_states || options.is_between_groups) continue;
    const count::MixedColumn source = column.source;
    column = {};
    column.source = source;
    column.has_many_states = true;
  }
  return RowTest(std::move(expansion), rows, options, kernels, worker).fit();
}

}  // namespace pgmkit::learn::independence
