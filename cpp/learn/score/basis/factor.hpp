// A partial Cholesky factor: some terms, of which the pivots have been regressed out of the rest.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

#include "count/cross_products.hpp"
#include "learn/score/basis/moments.hpp"
#include "learn/score/local_scorer.hpp"

namespace pgmkit::learn::score::basis {

// A term with less than this share of its variance left follows from the others.
inline constexpr double kMinPivot = 1e-9;

// Its terms are addressed by their places in `terms`.
class Factor {
 public:
  Terms terms;
  Work work = 0;

  // Call it after setting `terms`.
  void reset(const Moments& moments) {
    moments_ = &moments;
    stride_ = count::rounded_up(terms.size(), kernels::kPanelWidth);
    pivots_.clear();
  }

  // Takes over what `whole` has done, for only some of its places.
  void restrict(const Factor& whole, std::span<const std::size_t> places) {
    terms.clear();
    for (const std::size_t place : places) terms.push_back(whole.terms[place]);
    reset(whole.moments());
    pivots_ = whole.pivots_;
    make_room(rank());
    for (std::size_t index = 0; index < rank(); ++index) {
      const double* from = whole.row(index);
      double* to = &rows_[index * stride_];
      for (const std::size_t place : places) *to++ = from[place];
      std::fill_n(to, stride_ - places.size(), 0.0);
    }
    work += 20 + rank() * terms.size();
  }

  // Returns false, and does nothing, if the term is redundant. The places before `first` are of no
  // more use afterwards.
  bool pivot(std::size_t place, std::size_t first = 0) {
    double* added = eliminated(place, first);
    if (added[place] < kMinPivot) return false;
    const double inverse = 1 / std::sqrt(added[place]);
    for (std::size_t other = first; other < stride_; ++other) added[other] *= inverse;
    pivots_.push_back(place);
    return true;
  }

  // Takes back the later pivots.
  void truncate(std::size_t rank) { pivots_.resize(rank); }

  // Of one term with each, given the pivots. They last until the factor is next used.
  const double* covariances(std::size_t place) { return eliminated(place, 0); }

  double covariance(std::size_t first, std::size_t second) const {
    double left = moments_->row(terms[first])[terms[second]];
    for (std::size_t index = 0; index < rank(); ++index)
      left -= row(index)[first] * row(index)[second];
    return left;
  }

  // Of the pivots, in the regression of this term on them.
  std::vector<double> coefficients(std::size_t place) const {
    std::vector<double> found(rank());
    for (std::size_t index = rank(); index-- > 0;) {
      double rest = row(index)[place];
      for (std::size_t later = index + 1; later < rank(); ++later) {
        rest -= row(index)[pivots_[later]] * found[later];
      }
      found[index] = rest / row(index)[pivots_[index]];
    }
    return found;
  }

  const Moments& moments() const { return *moments_; }
  std::size_t rank() const { return pivots_.size(); }
  Term pivot_term(std::size_t index) const { return terms[pivots_[index]]; }
  const double* row(std::size_t index) const { return &rows_[index * stride_]; }

 private:
  void make_room(std::size_t rows) {
    if (rows_.size() < rows * stride_) rows_.resize(2 * rows * stride_);
  }

  // In the row after the last pivot's.
  double* eliminated(std::size_t place, std::size_t first) {
    const std::size_t size = terms.size();
    make_room(rank() + 1);
    double* const out = &rows_[rank() * stride_];
    moments_->loops->eliminate({rows_.data(), rank(), stride_, terms.data(), size},
                               moments_->row(terms[place]), place, first, out);
    work += 15 + size + rank() * (12 + size) / 4;
    return out;
  }

  const Moments* moments_ = nullptr;
  std::size_t stride_ = 0;
  std::vector<std::size_t> pivots_;
  std::vector<double> rows_;
};

}  // namespace pgmkit::learn::score::basis
