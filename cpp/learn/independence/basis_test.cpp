#include "learn/independence/basis_test.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "learn/independence/column_checks.hpp"

namespace pgmkit::learn::independence {
namespace {

// A test that reads the rows takes at most this many, which bounds its memory to about 150 MB.
constexpr std::size_t kMaxTestedRows = 250'000;
// In a batch, the correction for interactions is estimated from this many rows, and from four times
// as many until the answer is clear or precise.
constexpr std::size_t kFirstRows = 400;
constexpr double kClearLogP = -15;  // far below any usual level
// Precise: it adds this share to the variance, and the rows are enough to show rare values.
constexpr double kMaxNoise = 0.25;
constexpr std::size_t kMinPreciseRows = 20'000;
// Labels with many states have matrices of their own, with so many entries in all: 64 MB.
constexpr std::size_t kMaxEntriesWithinLabels = 8'000'000;

// The whole table's trace, moved by what the interactions change in some of its rows: a difference
// estimator. None if those rows lack a state.
std::optional<RowFit> corrected(Trace whole, const RowFit& additive, const RowFit& interacting,
                                const count::RowSet& rows) {
  for (const RowFit* fit : {&additive, &interacting}) {
    if (!fit->fourth || fit->trace.x_rank != whole.x_rank || fit->trace.y_rank != whole.y_rank) {
      return std::nullopt;
    }
  }
  for (std::size_t k = 0; k < whole.correlations.size(); ++k) {
    whole.correlations[k] += interacting.trace.correlations[k] - additive.trace.correlations[k];
  }
  whole.sum_squares();
  // The squared distance between a row's two outer products, from the inner ones of each side.
  FourthMoments fourth = *interacting.fourth;
  const double per_row = whole.spare_rows / (additive.trace.rows * interacting.trace.spare_rows);
  const auto distance = [&](std::size_t row, double x_count, double y_count) {
    std::array<double, 3> products{1, 1, 1};
    for (const std::size_t side : {0, 1}) {
      std::array<double, 3> sums{};
      for (std::size_t k = 0; static_cast<double>(k) < (side == 0 ? x_count : y_count); ++k) {
        const double a = additive.whitened[side][k][row], b = interacting.whitened[side][k][row];
        sums = {sums[0] + a * a, sums[1] + a * b, sums[2] + b * b};
      }
      for (std::size_t k = 0; k < 3; ++k) products[k] *= sums[k];
    }
    return (products[0] - 2 * products[1] + products[2]) * per_row * rows.weight(row) *
           rows.weight(row);
  };
  for (std::size_t row = 0; row < rows.size; ++row) {
    fourth.noise.lead += distance(row, whole.x_rank.lead, whole.y_rank.lead);
    fourth.noise.all += distance(row, whole.x_rank.all, whole.y_rank.all);
  }
  return RowFit{std::move(whole), fourth, {}};
}

}  // namespace

BasisTest::BasisTest(const Sample& sample, Expansion expansion, bool shares_work, Worker worker)
    : sample_(sample), expansion_(std::move(expansion)), scratch_(worker.thread_count()) {
  for (std::uint32_t row = 0; row < sample.weights.size(); ++row) {
    if (sample.weights[row] > 0) weighted_rows_.push_back(row);
  }
  const count::RowSet rows = row_set(nullptr);
  for (const Variable& variable : sample.variables) {
    worker.checkpoint();
    is_group_level_.push_back(has_groups() &&
                              has_one_value_in_each(expansion_.groups, variable, rows));
  }
  if (!shares_work) return;
  std::vector<basis::Column> columns = expansion_.columns;
  std::vector<std::shared_ptr<void>> filled;
  for (Node node = 0; node < columns.size(); ++node) {
    worker.checkpoint();
    rough_share_.push_back(rough_share(columns[node], sample.variables[node], rows));
    if (sample.variables[node].has_missing && columns[node].size() > 0) {
      filled.push_back(fill_in(columns[node], sample.variables[node], sample.rows));
    }
  }
  basis::Basis basis(std::move(columns));
  for (const basis::Column& column : basis.columns)
    all_terms_.emplace_back(column, column.first, 1, HUGE_VAL);
  std::ptrdiff_t means = 1;
  if (has_groups()) {
    const auto& weights = basis.centre_within(expansion_.groups, rows, worker).weights;
    means = std::ranges::count_if(weights, [](double weight) { return weight > 0; });
  }
  moments_ = basis::Moments::of(basis, rows, 1, *sample.kernels->gaussian, worker);
  spare_rows_ = moments_->rows - static_cast<double>(means);
  within_label_.resize(basis.columns.size());
  std::size_t entries = 0;
  for (Node node = 0; node < basis.columns.size() && !has_groups(); ++node) {
    const basis::Column& column = basis.columns[node];
    if (!column.has_many_states || sample.variables[node].has_missing) continue;
    const basis::Levels states{column.source.categories.states, column.source.categories};
    const std::size_t needed = moments_->matrix.size() + states.count * basis.size();
    if (entries + needed > kMaxEntriesWithinLabels) continue;
    entries += moments_->matrix.size();
    within_label_[node] = moments_->within(basis.means_by(states, rows, worker), worker);
  }
}

count::RowSet BasisTest::row_set(const std::vector<std::uint32_t>* rows) const {
  if (rows == nullptr && sample_.weights.empty()) return {sample_.rows, nullptr, nullptr};
  if (rows == nullptr) rows = &weighted_rows_;
  return {rows->size(), rows->data(), sample_.weights.empty() ? nullptr : sample_.weights.data()};
}

bool BasisTest::is_between_groups(const Question& question) const {
  return is_group_level_[question.x] || is_group_level_[question.y];
}

// The matrix, if any, in which every given label has a mean for each of its states.
const basis::Moments* BasisTest::exact_moments(const Question& question) const {
  if (!moments_ || is_between_groups(question)) return nullptr;
  const basis::Moments* found = &*moments_;
  for (const Node node : question.given) {
    if (!expansion_.columns[node].has_many_states) continue;
    if (found != &*moments_ || !within_label_[node]) return nullptr;
    found = &*within_label_[node];
  }
  return found;
}

Trace BasisTest::additive_trace(const Question& question, const std::vector<std::uint32_t>* rows,
                                Worker worker) {
  const basis::Moments* moments = rows == nullptr ? exact_moments(question) : nullptr;
  return moments ? shared_trace(question, *moments, worker)
                 : fit_on(question, row_set(rows), false, false, worker).trace;
}

Trace BasisTest::shared_trace(const Question& question, const basis::Moments& moments,
                              Worker worker) {
  const double spare_rows = spare_rows_ - moments.absorbed;
  // Most questions can afford all of a column's terms.
  const auto used = [&](Node node, std::optional<UsedTerms>& fewer) -> const UsedTerms& {
    const basis::Column& column = expansion_.columns[node];
    const UsedTerms& all = all_terms_[node];
    const std::size_t given = question.given.size();
    if (all.all.empty() || (given > 0 && affordable_terms(given, spare_rows) >= column.size())) {
      return all;
    }
    return fewer.emplace(column, all.all[0], given, spare_rows);
  };
  Scratch& own = scratch_[worker.index()];
  std::optional<UsedTerms> first, second;
  own.given.clear();
  for (const Node node : question.given) {
    if (moments.absorbed > 0 && expansion_.columns[node].has_many_states) continue;
    const basis::Terms& terms = used(node, first).all;
    own.given.insert(own.given.end(), terms.begin(), terms.end());
  }
  return own.residuals.trace_in_series(moments, own.given, used(question.x, first).tested,
                                       used(question.y, second).tested, spare_rows);
}

Answer BasisTest::ask(const Question& question, const std::vector<std::uint32_t>* rows,
                      Worker worker) {
  const auto& columns = expansion_.columns;
  for (const Node node : question.given) {
    for (const Node end : {question.x, question.y}) {
      if (is_cut_from(columns[end].source, columns[node].source, row_set(rows))) return {};
    }
  }
  if (columns[question.x].has_many_states || columns[question.y].has_many_states) {
    return fit_on(question, row_set(rows), true, true, worker).answer();
  }
  Answer answer = pillai_answer(additive_trace(question, rows, worker));
  answer.is_provisional = answer.is_testable();
  return answer;
}

std::optional<Answer> BasisTest::screen(const Question& question, Worker worker) {
  if (!moments_ || is_between_groups(question)) return std::nullopt;
  const basis::Moments* const exact = exact_moments(question);
  double given_share = 0;
  for (const Node node : question.given) {
    if (exact == nullptr || !within_label_[node]) given_share += rough_share_[node];
  }
  if (given_share + rough_share_[question.x] + rough_share_[question.y] == 0) return std::nullopt;
  const Trace trace = shared_trace(question, exact ? *exact : *moments_, worker);
  Answer answer = pillai_answer(trace);
  answer.is_provisional = true;
  // Given columns that explain up to two thirds of x and y leave at most this correlation.
  const double left = 2 * given_share;
  if (answer.log_p > kScreenedLogP || trace.squares.lead < left * left) return std::nullopt;
  return answer;
}

Answer BasisTest::confirm(const Question& question, const std::vector<std::uint32_t>* listed,
                          Worker worker) {
  Answer quick = ask(question, listed, worker);
  if (!std::exchange(quick.is_provisional, false)) return quick;
  const auto weaker = [&](const Answer& other) {
    return other.log_p > quick.log_p ? other : quick;
  };
  const count::RowSet rows = row_set(listed);
  std::optional<Trace> whole;
  const bool may_sample = moments_ && !is_between_groups(question);
  for (std::size_t size = kFirstRows; may_sample && 2 * size < std::min(rows.size, kMaxTestedRows);
       size *= 4) {
    if (size < kMinPreciseRows && quick.log_p > kClearLogP) continue;
    if (!whole) whole = additive_trace(question, listed, worker);
    const std::vector<std::uint32_t> chosen = basis::sample_of(rows, size);
    const RowFit interacting = fit_on(question, row_set(&chosen), true, true, worker);
    const std::optional<RowFit> fit =
        corrected(*whole,
                  question.given.empty() ? interacting
                                         : fit_on(question, row_set(&chosen), false, true, worker),
                  interacting, row_set(&chosen));
    if (!fit) continue;
    const Answer answer = fit->answer();
    if (answer.log_p < kClearLogP) return quick;
    const double df = whole->x_rank.lead * whole->y_rank.lead;
    if (size >= kMinPreciseRows && fit->fourth->noise.lead < kMaxNoise * df) return weaker(answer);
  }
  return weaker(fit_on(question, rows, true, true, worker).answer());
}

RowFit BasisTest::fit_on(const Question& question, const count::RowSet& rows, bool has_interactions,
                         bool keeps_residuals, Worker worker) {
  if (rows.size > kMaxTestedRows) {
    const std::vector<std::uint32_t> chosen = basis::sample_of(rows, kMaxTestedRows);
    return fit_on(question, row_set(&chosen), has_interactions, keeps_residuals, worker);
  }
  Expansion own{{expansion_.columns[question.x], expansion_.columns[question.y]},
                expansion_.groups};
  for (const Node node : question.given) own.columns.push_back(expansion_.columns[node]);
  return fit_rows(std::move(own), rows,
                  {is_between_groups(question), has_interactions, keeps_residuals},
                  scratch_[worker.index()].storage, *sample_.kernels->gaussian, worker);
}

}  // namespace pgmkit::learn::independence
