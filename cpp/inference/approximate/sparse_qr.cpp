#include "inference/approximate/sparse_qr.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <stdexcept>
#include <utility>

#include "math/matrix.hpp"

namespace pgmkit::inference::approximate {
namespace {

Node first_variable(const LinearForm& form) { return form.terms[0].first; }

}  // namespace

SparseQr::SparseQr(std::size_t variables, std::vector<LinearForm> forms, Worker worker)
    : rows_(variables) {
  for (LinearForm& form : forms) {
    std::ranges::sort(form.terms);
    for (const auto& term : form.terms) rows_[first_variable(form)].columns.push_back(term.first);
  }
  for (Node variable = 0; variable < variables; ++variable) {
    NodeSet& columns = rows_[variable].columns;
    std::ranges::sort(columns);
    columns.erase(std::unique(columns.begin(), columns.end()), columns.end());
    if (columns.size() < 2) continue;
    NodeSet& next = rows_[columns[1]].columns;
    next.insert(next.end(), columns.begin() + 1, columns.end());
  }
  std::ranges::stable_sort(forms, {}, first_variable);
  std::vector<double> dense(variables);
  for (std::size_t index = 0; index < forms.size(); ++index) {
    if (index % 64 == 63) worker.checkpoint();
    absorb(forms[index], dense);
  }
  if (std::ranges::any_of(rows_, [](const Row& row) { return row.values.empty(); })) {
    throw std::overflow_error("a variance is too large for a double");
  }
}

// `dense` is all zeros, before and after.
void SparseQr::absorb(const LinearForm& form, std::vector<double>& dense) {
  for (const auto& [variable, coefficient] : form.terms) dense[variable] = coefficient;
  double target = form.target;
  for (Node pivot = first_variable(form); pivot != kNoNode;) {
    Row& row = rows_[pivot];
    if (const double lead = dense[pivot]; lead != 0) {
      if (row.values.empty()) {
        for (const Node column : row.columns) row.values.push_back(std::exchange(dense[column], 0));
        row.target = target;
        return;
      }
      const double length = std::hypot(row.values[0], lead);
      const math::Givens givens{row.values[0] / length, lead / length};
      for (std::size_t place = 0; place < row.columns.size(); ++place) {
        givens.rotate(row.values[place], dense[row.columns[place]]);
      }
      givens.rotate(row.target, target);
      dense[pivot] = 0;
    }
    pivot = row.columns.size() > 1 ? row.columns[1] : kNoNode;
  }
  residual_squares_ += target * target;
}

double SparseQr::log_integral() const {
  double total = static_cast<double>(rows_.size()) * std::log(2 * std::numbers::pi) / 2;
  for (const Row& row : rows_) total -= std::log(std::abs(row.values[0]));
  return total - residual_squares_ / 2;
}

void SparseQr::colour(std::span<double> values) const {
  for (std::size_t variable = rows_.size(); variable-- > 0;) {
    const Row& row = rows_[variable];
    double rest = row.target + values[variable];
    for (std::size_t place = 1; place < row.columns.size(); ++place) {
      rest -= row.values[place] * values[row.columns[place]];
    }
    values[variable] = rest / row.values[0];
  }
}

std::vector<double> SparseQr::loadings(Node variable) const {
  std::vector<double> result(rows_.size());
  result[variable] = 1;
  for (std::size_t pivot = variable; pivot < rows_.size(); ++pivot) {
    if (result[pivot] == 0) continue;
    const Row& row = rows_[pivot];
    result[pivot] /= row.values[0];
    for (std::size_t place = 1; place < row.columns.size(); ++place) {
      result[row.columns[place]] -= row.values[place] * result[pivot];
    }
  }
  return result;
}

// Needs only the covariances at the root's own entries (Takahashi, Fagan & Chen 1973).
std::vector<double> SparseQr::variances(Worker worker) const {
  std::vector<std::vector<double>> covariances(rows_.size());
  std::vector<double> result(rows_.size()), slopes(rows_.size()), sums(rows_.size());
  for (std::size_t variable = rows_.size(); variable-- > 0;) {
    if (variable % 64 == 63) worker.checkpoint();
    const Row& row = rows_[variable];
    const auto later = std::span(row.columns).subspan(1);
    for (std::size_t place = 0; place < later.size(); ++place) {
      slopes[later[place]] = -row.values[place + 1] / row.values[0];
      sums[later[place]] = 0;
    }
    for (const Node other : later) {
      const NodeSet& columns = rows_[other].columns;
      const double* const known = covariances[other].data();
      const double slope = slopes[other];
      double sum = slope * known[0];
      for (std::size_t place = 1; place < columns.size(); ++place) {
        sums[columns[place]] += slope * known[place];
        sum += slopes[columns[place]] * known[place];
      }
      sums[other] += sum;
    }
    std::vector<double>& own = covariances[variable];
    own.resize(row.columns.size());
    double explained = 0;
    for (std::size_t place = 0; place < later.size(); ++place) {
      own[place + 1] = sums[later[place]];
      explained += std::exchange(slopes[later[place]], 0) * own[place + 1];
    }
    result[variable] = own[0] = std::max(explained, 0.0) + 1 / (row.values[0] * row.values[0]);
  }
  return result;
}

}  // namespace pgmkit::inference::approximate
