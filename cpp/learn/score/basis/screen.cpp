#include "learn/score/basis/screen.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace pgmkit::learn::score::basis {

void Screen::prepare(const Basis& basis, const Factor& fit, const Response& response,
                     Penalty penalty, std::span<const Interaction> interactions) {
  const Moments& moments = fit.moments();
  penalty_ = penalty;
  width_ = static_cast<double>(response.entropies.size());

  // A column's terms are in their own places, and the interactions' follow.
  Terms& terms = factor_.terms;
  const std::size_t column_terms = basis.columns.back().first + basis.columns.back().size();
  terms.resize(column_terms);
  std::iota(terms.begin(), terms.end(), 0);
  for (const Interaction& interaction : interactions) {
    terms.insert(terms.end(), interaction.block.terms.begin(), interaction.block.terms.end());
  }
  factor_.reset(moments);
  for (std::size_t index = 0; index < fit.rank(); ++index) {
    const Term term = fit.pivot_term(index);
    const auto from = terms.begin() + std::min<std::size_t>(term, column_terms);
    factor_.pivot(std::find(from, terms.end(), term) - terms.begin());
  }

  const std::size_t size = terms.size();
  variances_.resize(size);
  for (std::size_t place = 0; place < size; ++place) {
    variances_[place] = moments.scales[terms[place]] > 0;
    if (moments.absorbed > 0) variances_[place] = moments.row(terms[place])[terms[place]];
  }
  for (std::size_t index = 0; index < factor_.rank(); ++index) {
    const double* row = factor_.row(index);
    for (std::size_t place = 0; place < size; ++place) variances_[place] -= row[place] * row[place];
  }
  gains_.assign(size, 0);
  for (std::size_t index = 0; index < response.entropies.size(); ++index) {
    const Term term = response.block.terms[index];
    const double* const covariances = factor_.covariances(term);
    const double left = std::clamp(covariances[term], kMinPivot, 1 - kMinPivot);
    const double damping = std::min(1.0, -2 * response.entropies[index] / std::log(left));
    const double slope = moments.rows / 2 / left * damping * damping;
    for (std::size_t place = 0; place < size; ++place) {
      gains_[place] += slope * covariances[place] * covariances[place];
    }
  }
  for (std::size_t place = 0; place < size; ++place) {
    gains_[place] /= std::max(variances_[place], kMinPivot);
  }
  factor_.work += size * (20 + factor_.rank() + 2 * response.entropies.size()) / 3;

  interactions_.clear();
  Terms places;
  auto next = static_cast<Term>(column_terms);
  for (const Interaction& interaction : interactions) {
    places.resize(interaction.block.terms.size());
    for (Term& place : places) place = next++;
    interactions_.push_back(std::max(net_gain(places, 0), 0.0));
  }
}

double Screen::net_gain(std::span<const Term> places, double beyond) const {
  double gain = 0;
  for (const Term place : places) gain += gains_[place];
  return gain - penalty_.block(width_ * static_cast<double>(places.size()), beyond);
}

double Screen::of_column(const Column& column) const {
  double total = net_gain(column.lead.terms, penalty_.per_arc);
  for (const Block& block : column.optional) total += std::max(net_gain(block.terms, 0), 0.0);
  return total;
}

Work Screen::take_work() { return std::exchange(factor_.work, 0); }

}  // namespace pgmkit::learn::score::basis
