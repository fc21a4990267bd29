// Pillai's trace between two blocks of terms, given others, and its p-value. Each block begins with
// its leading terms, whose share of the trace is tested apart from the rest.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "learn/independence/test.hpp"
#include "learn/score/basis/factor.hpp"

namespace pgmkit::learn::independence {

namespace basis = score::basis;

// A figure for the leading terms, and for all of them.
struct Nested {
  double lead = 0, all = 0;

  bool operator==(const Nested&) const = default;
};

struct TestedTerms {
  basis::Terms terms;
  std::size_t leads = 0;
  basis::Terms raw;  // if the given terms explain one of these, they determine the column
};

// The sum of the squared correlations between two columns' whitened residuals.
struct Trace {
  Nested x_rank, y_rank, squares;
  double rows = 0, spare_rows = 0;   // the latter are the residuals' degrees of freedom
  std::vector<double> correlations;  // by residual of x, then of y

  void sum_squares();
};

// Means over the rows, of the squared lengths a and b of the two whitened residuals.
struct FourthMoments {
  using Products = std::array<double, 3>;  // lead times lead, lead times all, all times all

  Products of_x{}, of_y{};
  Nested of_both;                 // of a times b, less what the correlations account for
  Nested noise;                   // what an estimated correction adds to the mean of the statistic
  bool are_exchangeable = false;  // the rows, under independence: then a and b are independent
};

// One thread's space for the regressions of two blocks of terms on the given ones.
class Residuals {
 public:
  // A sum of terms, each scaled so that its squares add up to 1.
  struct Combination {
    basis::Terms terms;
    std::vector<double> coefficients;
  };

  // `spare_rows` are those left before the given terms.
  Trace trace(const basis::Moments& moments, const basis::Terms& given, const TestedTerms& x,
              const TestedTerms& y, double spare_rows);

  // The same, for a series of questions that may well share their given terms. Once enough have,
  // those are regressed out of all the other terms at once. That changes no digit of a trace.
  Trace trace_in_series(const basis::Moments& moments, const basis::Terms& given,
                        const TestedTerms& x, const TestedTerms& y, double spare_rows);

  // The whitened residuals behind the last `trace`, of x (0) or y (1), the leading ones first.
  std::vector<Combination> whitened(std::size_t side);

  // What the given terms leave of one of the tested terms.
  Combination residual(std::size_t side, std::size_t index) const;

 private:
  // The factor has the given terms as pivots, and from place `first` on those of x and y.
  Trace correlate(std::size_t first, const TestedTerms& x, const TestedTerms& y, double spare_rows);

  basis::Factor factor_;
  std::array<std::size_t, 2> first_place_;
  std::array<std::vector<std::size_t>, 2> pivots_;
  std::vector<double> covariances_;

  struct Series {
    const basis::Moments* moments = nullptr;
    basis::Terms given;
    std::size_t places = 0;  // of the factors that its questions have had so far
    bool is_factored = false;
    basis::Factor of_all_terms;
    std::vector<std::size_t> tested;
  } series_;
};

// Without the fourth moments, the residuals are taken to be normal.
Answer pillai_answer(const Trace& trace, const FourthMoments* fourth = nullptr);

}  // namespace pgmkit::learn::independence
