// A partial Cholesky factor: some terms, of which the pivots have been regressed out of the rest.
#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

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
    pivots_.clear();
  }

  // Takes over what `whole` has done, for only some of its places.
  void restrict(const Factor& whole, std::span<const std::size_t> places) {
    moments_ = whole.moments_;
    pivots_ = whole.pivots_;
    terms.clear();
    for (const std::size_t place : places) terms.push_back(whole.terms[place]);
    make_room(rank());
    double* next = rows_.data();
    for (std::size_t index = 0; index < rank(); ++index) {
      for (const std::size_t place : places) *next++ = whole.row(index)[place];
    }
    work += 20 + rank() * terms.size();
  }

  // Returns false, and does nothing, if the term is redundant.
  bool pivot(std::size_t place) {
    const std::size_t size = terms.size();
    make_room(rank() + 1);
    double* added = &rows_[rank() * size];
    covariances(place, added);
    if (added[place] < kMinPivot) return false;
    const double inverse = 1 / std::sqrt(added[place]);
    for (std::size_t other = 0; other < size; ++other) added[other] *= inverse;
    pivots_.push_back(place);
    return true;
  }

  // Of one term with each, given the pivots.
  void covariances(std::size_t place, double* __restrict out) {
    const std::size_t size = terms.size();
    const double* whole = moments_->row(terms[place]);
    for (std::size_t other = 0; other < size; ++other) out[other] = whole[terms[other]];
    for (std::size_t index = 0; index < rank(); ++index) {
      const double* from = row(index);
      const double own = from[place];
      for (std::size_t other = 0; other < size; ++other) out[other] -= own * from[other];
    }
    work += 15 + size + rank() * (12 + size) / 4;
  }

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
  const double* row(std::size_t index) const { return &rows_[index * terms.size()]; }

 private:
  void make_room(std::size_t rows) {
    if (rows_.size() < rows * terms.size()) rows_.resize(2 * rows * terms.size());
  }

  const Moments* moments_ = nullptr;
  std::vector<std::size_t> pivots_;
  std::vector<double> rows_;
};

}  // namespace pgmkit::learn::score::basis
