// The correlations of a basis's terms, which is all that a family's regression needs.
#pragma once

#include <cstddef>
#include <vector>

#include "kernels/gaussian_kernels.hpp"
#include "learn/score/basis/basis.hpp"

namespace pgmkit::learn::score::basis {

// No entry depends on the other terms, the kernels or the threads.
struct Moments {
  std::size_t size = 0, stride = 0;
  std::vector<double> matrix;
  std::vector<double> means, scales;  // by term; times its scale, a term's squares sum to 1 or 0
  double rows = 0;                    // their weight, less that spent on the means of groups
  double absorbed = 0;                // how many terms were taken out beforehand
  const kernels::GaussianKernels* loops = nullptr;

  const double* row(Term term) const { return &matrix[term * stride]; }

  // From the upper triangle of uncentred sums of products, with their `means` and `rows`.
  static Moments of_sums(Moments sums, Worker worker);

  // Over the rows. Only `share_left` of their weight counts as evidence.
  static Moments of(const Basis& basis, const count::RowSet& rows, double share_left,
                    const kernels::GaussianKernels& kernels, Worker worker);

  // Over the groups, each of which counts as one row.
  static Moments between(const LevelMeans& groups, const kernels::GaussianKernels& kernels,
                         Worker worker);

  // What is left after a regression on every state of a label.
  Moments within(const LevelMeans& states, Worker worker) const;
};

// The sum of the squared correlations between two blocks.
inline double squares(const Moments& moments, const Block& ours, const Block& theirs) {
  double sum = 0;
  for (const Term a : ours.terms) {
    for (const Term b : theirs.terms) sum += moments.row(a)[b] * moments.row(a)[b];
  }
  return sum;
}

}  // namespace pgmkit::learn::score::basis
