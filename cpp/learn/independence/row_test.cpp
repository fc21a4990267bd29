#include "learn/independence/row_test.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>

namespace pgmkit::learn::independence {
namespace {

using Values = Design::Values;
constexpr std::size_t kFillStride = basis::Basis::kRowsAtOnce;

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

// Returns false if the values are constant.
bool squash(Values& values, const Values& weights, double rows) {
  double sum = 0, squares = 0;
  for (std::size_t row = 0; row < values.size(); ++row) {
    sum += weights[row] * values[row];
    squares += weights[row] * values[row] * values[row];
  }
  const double mean = sum / rows, variance = squares / rows - mean * mean;
  if (variance < basis::kMinPivot) return false;
  for (double& value : values) {
    value = (value - mean) / std::sqrt(3 * variance + (value - mean) * (value - mean));
  }
  return true;
}

class RowTest {
 public:
  RowTest(Expansion expansion, const count::RowSet& rows, RowTestOptions options,
          Design::Storage& storage, const kernels::GaussianKernels& kernels, Worker worker)
      : basis_(std::move(expansion.columns)),
        rows_(rows),
        options_(options),
        is_stratum_(basis_.columns.size()),
        x_has_many_states_(basis_.columns[0].has_many_states && !options.is_between_groups),
        are_exchangeable_(basis_.columns.size() == 2 &&
                          (expansion.groups.count == 0 || options.is_between_groups)) {
    Values weights;
    if (options.is_between_groups) {
      average_within(expansion.groups, worker);
      weights.assign(groups_.size(), 1);
    } else {
      weights.resize(rows.size);
      for (std::size_t index = 0; index < rows.size; ++index) weights[index] = rows.weight(index);
    }
    Strata strata{std::vector<std::uint32_t>(weights.size()), 1};
    if (!options.is_between_groups) {
      if (expansion.groups.count > 0) split(strata, expansion.groups, rows);
      stratify(strata, std::accumulate(weights.begin(), weights.end(), 0.0));
    }
    design_.emplace(std::move(weights), std::move(strata), storage, kernels, worker);
    const double spare_rows = design_->spare_rows();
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
    add_terms(options_.has_interactions ? choose_products() : Products());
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
    found.whitened = values_of({residuals_.whitened(0), residuals_.whitened(1)});
    const auto& [x, y] = found.whitened;
    const Lengths of_x =
        x_has_many_states_ ? compare_states(y, trace) : lengths_of(x, trace.x_rank.lead);
    found.fourth =
        fourth_moments(of_x, lengths_of(y, trace.y_rank.lead), design_->weights(), trace.rows);
    found.fourth->of_both.lead -= 2 * trace.squares.lead;
    found.fourth->of_both.all -= 2 * trace.squares.all;
    found.fourth->are_exchangeable = are_exchangeable_;
    return found;
  }

 private:
  using Products = std::vector<std::pair<basis::Term, basis::Term>>;
  using Combinations = std::vector<Residuals::Combination>;

  void average_within(const basis::Levels& groups, Worker worker) {
    group_means_ = basis_.means_by(groups, rows_, worker);
    for (std::size_t group = 0; group < groups.count; ++group) {
      if (group_means_.weights[group] > 0) groups_.push_back(group);
    }
  }

  // By the given labels that have many states and, if the rows allow it, by all discrete columns.
  void stratify(Strata& strata, double weight) {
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
    if (added * kRowsPerInteraction > weight - 1) return;
    strata = std::move(finer);
    is_stratum_ = std::move(marks);
  }

  // Of the given columns, two at a time. They leave half of the room for the curves.
  Products choose_products() {
    Products products;
    const double kept = std::max(room_ / 2, room_ - kMaxProducts);
    for (std::size_t a = 3; a < basis_.columns.size(); ++a) {
      for (std::size_t b = 2; b < a; ++b) {
        if (is_stratum_[a] && is_stratum_[b]) continue;
        for (const basis::Term left : basis_.columns[a].factors) {
          for (const basis::Term right : basis_.columns[b].factors) {
            if (room_ - 1 < kept) return products;
            --room_;
            given_.push_back(static_cast<basis::Term>(basis_.size() + products.size()));
            products.emplace_back(left, right);
          }
        }
      }
    }
    return products;
  }

  void expand(std::size_t first, std::size_t count, double* values) const {
    if (!options_.is_between_groups) {
      return basis_.expand(rows_, first, count, values, kFillStride);
    }
    for (std::size_t i = 0; i < count; ++i) {
      const double* means = group_means_.means.data() + groups_[first + i] * basis_.size();
      for (std::size_t term = 0; term < basis_.size(); ++term) {
        values[term * kFillStride + i] = means[term];
      }
    }
  }

  void add_terms(const Products& products) {
    const bool may_have_curves = options_.has_interactions && !given_.empty();
    for (std::size_t side = 0; may_have_curves && side < 2; ++side) {
      const std::size_t factors = basis_.columns[side].factors.size();
      uncentred_[side].resize(std::min({factors, ends_[side].leads, kMaxIndices}));
      for (Values& kept : uncentred_[side]) kept.reserve(design_->weights().size());
    }
    const auto fill = [&](std::size_t first, std::size_t count, double* values) {
      expand(first, count, values);
      const auto of = [&](std::size_t term) { return values + term * kFillStride; };
      for (std::size_t term = basis_.size(); const auto& [left, right] : products) {
        std::transform(of(left), of(left) + count, of(right), of(term++), std::multiplies());
      }
      for (const std::size_t side : {0, 1}) {
        for (std::size_t k = 0; Values& kept : uncentred_[side]) {
          const double* const factor = of(basis_.columns[side].factors[k++]);
          kept.insert(kept.end(), factor, factor + count);
        }
      }
    };
    design_->add_terms(basis_.size() + products.size(), fill);
  }

  Trace regress() {
    moments_ = design_->moments();
    for (std::size_t term = basis_.size(); term < moments_.size; ++term) {
      moments_.matrix[term * (moments_.stride + 1)] *= 1 + kRidge;
    }
    return residuals_.trace(moments_, given_, ends_[0], ends_[1], design_->spare_rows());
  }

  // Those of x and of y, in one pass.
  std::array<std::vector<Values>, 2> values_of(std::array<Combinations, 2> sums) const {
    const std::size_t of_x = sums[0].size();
    std::ranges::move(sums[1], std::back_inserter(sums[0]));
    std::array<std::vector<Values>, 2> found{design_->values_of(sums[0], moments_), {}};
    std::ranges::move(std::span(found[0]).subspan(of_x), std::back_inserter(found[1]));
    found[0].resize(of_x);
    return found;
  }

  // Powers of the fitted values of x and y, as in Ramsey's RESET, which follow any link function.
  void add_curves() {
    const std::array<std::vector<Values>, 2> indices = fitted();
    std::vector<std::pair<const Values*, int>> curves;
    for (const int power : {2, 1, 3, 4, 5}) {
      if (room_ < static_cast<double>(curves.size() + indices[0].size() + indices[1].size())) break;
      for (const std::vector<Values>& side : indices) {
        if (power > 3 && side.size() > 1) continue;  // a label's link is smoother than a wave
        for (const Values& index : side) curves.emplace_back(&index, power);
      }
    }
    const auto fill = [&](std::size_t first, std::size_t count, double* values) {
      for (const auto& [index, power] : curves) {
        const double* const base = index->data() + first;
        std::copy_n(base, count, values);
        for (int done = 1; done < power; ++done) {
          std::transform(base, base + count, values, values, std::multiplies());
        }
        values += kFillStride;
      }
    };
    const basis::Term first = design_->add_terms(curves.size(), fill);
    for (basis::Term term = 0; term < curves.size(); ++term) given_.push_back(first + term);
  }

  // Of the first leading terms of x and y, standardised and squashed into the range from -1 to 1.
  std::array<std::vector<Values>, 2> fitted() const {
    std::array<Combinations, 2> sums;
    for (const std::size_t side : {0, 1}) {
      for (std::size_t k = 0; k < uncentred_[side].size(); ++k) {
        sums[side].push_back(residuals_.residual(side, k));
      }
    }
    std::array<std::vector<Values>, 2> residuals = values_of(std::move(sums)), found;
    for (const std::size_t side : {0, 1}) {
      for (std::size_t k = 0; k < uncentred_[side].size(); ++k) {
        Values& values = residuals[side][k];
        const double scale = moments_.scales[ends_[side].terms[k]] * std::sqrt(moments_.rows);
        for (std::size_t row = 0; row < values.size(); ++row) {
          values[row] = uncentred_[side][k][row] * scale - values[row];
        }
        if (squash(values, design_->weights(), moments_.rows)) {
          found[side].push_back(std::move(values));
        }
      }
    }
    return found;
  }

  // An analysis of variance of y's residuals by the states of x, which completes the trace.
  Lengths compare_states(const std::vector<Values>& y, Trace& trace) const {
    Strata states{std::vector<std::uint32_t>(rows_.size), 1};
    split(states, states_of(basis_.columns[0]), rows_);
    const Values& weights = design_->weights();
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
  basis::LevelMeans group_means_;    // between groups, these are the rows
  std::vector<std::size_t> groups_;  // those that have weight
  std::optional<Design> design_;
  std::vector<bool> is_stratum_;  // by column
  const bool x_has_many_states_, are_exchangeable_;
  std::array<std::vector<Values>, 2> uncentred_;  // the first leading terms of x and y
  basis::Terms given_;
  double room_;  // for more of them
  std::array<TestedTerms, 2> ends_;
  basis::Moments moments_;
  Residuals residuals_;
};

}  // namespace

RowFit fit_rows(Expansion expansion, const count::RowSet& rows, RowTestOptions options,
                Design::Storage& storage, const kernels::GaussianKernels& kernels, Worker worker) {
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
  return RowTest(std::move(expansion), rows, options, storage, kernels, worker).fit();
}

}  // namespace pgmkit::learn::independence
