#include "learn/independence/pillai.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace pgmkit::learn::independence {
namespace {

// The share of the level that goes to the leading terms. A linear dependence that one test would
// find with power 0.8 at the level 0.01 is then found with power 0.77.
constexpr double kShareOfLead = 0.75;

// Satterthwaite's approximation: the multiple of a chi-square that has this mean and variance.
Answer scaled_chi_square(double statistic, double df, double variance, double rows) {
  const double scale = variance / (2 * df);
  Answer answer = chi_square_answer(statistic / scale, df / scale, rows);
  answer.statistic = statistic;
  answer.df = answer.min_df = df;
  return answer;
}

// Less what they are for normal residuals of these ranks.
FourthMoments::Products excess(FourthMoments::Products products, Nested rank, double rows) {
  const double finite = (rows - 1) / (rows + 1);
  return {products[0] - rank.lead * (rank.lead + 2) * finite,
          products[1] - rank.lead * (rank.all + 2) * finite,
          products[2] - rank.all * (rank.all + 2) * finite};
}

Residuals::Combination residual_in(const basis::Factor& factor, std::size_t place) {
  Residuals::Combination sum{{}, factor.coefficients(place)};
  for (std::size_t k = 0; k < factor.rank(); ++k) {
    sum.terms.push_back(factor.pivot_term(k));
    sum.coefficients[k] *= -1;
  }
  sum.terms.push_back(factor.terms[place]);
  sum.coefficients.push_back(1);
  return sum;
}

template <class Term>
void append_terms(std::vector<Term>& list, const TestedTerms& x, const TestedTerms& y) {
  for (const basis::Terms* terms : {&x.terms, &y.terms, &x.raw, &y.raw}) {
    list.insert(list.end(), terms->begin(), terms->end());
  }
}

}  // namespace

Trace Residuals::trace(const basis::Moments& moments, const basis::Terms& given,
                       const TestedTerms& x, const TestedTerms& y, double spare_rows) {
  factor_.terms = given;
  append_terms(factor_.terms, x, y);
  factor_.reset(moments);
  for (std::size_t place = 0; place < given.size(); ++place) factor_.pivot(place, place);
  return correlate(given.size(), x, y, spare_rows);
}

Trace Residuals::trace_in_series(const basis::Moments& moments, const basis::Terms& given,
                                 const TestedTerms& x, const TestedTerms& y, double spare_rows) {
  if (series_.moments != &moments || series_.given != given) {
    series_.moments = &moments;
    series_.given = given;
    series_.places = 0;
    series_.is_factored = false;
  }
  series_.places += given.size() + x.terms.size() + y.terms.size();
  if (series_.places < moments.size) return trace(moments, given, x, y, spare_rows);
  basis::Factor& all = series_.of_all_terms;
  if (!std::exchange(series_.is_factored, true)) {
    all.terms.resize(moments.size);
    std::iota(all.terms.begin(), all.terms.end(), 0);
    all.reset(moments);
    for (const basis::Term term : given) all.pivot(term);
  }
  series_.tested.clear();
  append_terms(series_.tested, x, y);
  factor_.restrict(all, series_.tested);
  return correlate(0, x, y, spare_rows);
}

Trace Residuals::correlate(std::size_t first, const TestedTerms& x, const TestedTerms& y,
                           double spare_rows) {
  const std::size_t rank = factor_.rank(), first_of_y = first + x.terms.size();
  Trace trace;
  trace.rows = factor_.moments().rows;
  trace.spare_rows = spare_rows - static_cast<double>(rank);
  first_place_ = {first, first_of_y};
  for (std::size_t place = first_of_y + y.terms.size(); place < factor_.terms.size(); ++place) {
    if (factor_.covariance(place, place) < basis::kMinPivot) return trace;
  }

  const auto whiten = [&](std::size_t side, const TestedTerms& tested) {
    Nested found;
    pivots_[side].clear();
    for (std::size_t index = 0; index < tested.terms.size(); ++index) {
      const std::size_t place = first_place_[side] + index;
      if (!factor_.pivot(place, place)) continue;
      pivots_[side].push_back(place);
      found.lead += index < tested.leads;
      found.all += 1;
    }
    return found;
  };
  // The factor of x has its whitened terms' covariances with the terms of y, which y's whitens.
  trace.x_rank = whiten(0, x);
  const std::size_t height = pivots_[0].size();
  covariances_.resize(y.terms.size() * height);
  for (std::size_t a = 0; a < height; ++a) {
    const double* const row = factor_.row(rank + a) + first_of_y;
    for (std::size_t b = 0; b < y.terms.size(); ++b) covariances_[b * height + a] = row[b];
  }
  factor_.truncate(rank);
  trace.y_rank = whiten(1, y);
  const std::size_t width = pivots_[1].size();
  const auto of_y = [&](std::size_t b) {
    return covariances_.data() + (pivots_[1][b] - first_of_y) * height;
  };
  trace.correlations.resize(height * width);
  for (std::size_t b = 0; b < width; ++b) {
    double* __restrict const rest = of_y(b);
    for (std::size_t k = 0; k < b; ++k) {
      const double own = factor_.row(rank + k)[pivots_[1][b]], *const earlier = of_y(k);
      for (std::size_t a = 0; a < height; ++a) rest[a] -= own * earlier[a];
    }
    const double root = factor_.row(rank + b)[pivots_[1][b]];
    for (std::size_t a = 0; a < height; ++a) trace.correlations[a * width + b] = rest[a] /= root;
  }
  factor_.truncate(rank);
  trace.sum_squares();
  return trace;
}

void Trace::sum_squares() {
  squares = {};
  const double* r = correlations.data();
  for (double a = 0; a < x_rank.all; ++a) {
    for (double b = 0; b < y_rank.all; ++b, ++r) {
      squares.all += *r * *r;
      if (a < x_rank.lead && b < y_rank.lead) squares.lead += *r * *r;
    }
  }
}

std::vector<Residuals::Combination> Residuals::whitened(std::size_t side) {
  std::vector<Combination> found;
  const std::size_t rank = factor_.rank();
  for (const std::size_t place : pivots_[side]) {
    found.push_back(residual_in(factor_, place));
    const double inverse = 1 / std::sqrt(factor_.covariance(place, place));
    for (double& coefficient : found.back().coefficients) coefficient *= inverse;
    factor_.pivot(place, place);
  }
  factor_.truncate(rank);
  return found;
}

Residuals::Combination Residuals::residual(std::size_t side, std::size_t index) const {
  return residual_in(factor_, first_place_[side] + index);
}

// Two corrections, of which the larger p-value counts. One takes the variance over permutations of
// the rows (Mardia 1971), which rare values raise. The other divides the statistic by its mean
// where the spreads of x and y move together (Rao & Scott 1981).
Answer pillai_answer(const Trace& trace, const FourthMoments* fourth) {
  const Nested x = trace.x_rank, y = trace.y_rank, df{x.lead * y.lead, x.all * y.all};
  const double rows = trace.rows, spare = trace.spare_rows;
  if (df.lead == 0 || spare < std::max(x.lead, y.lead) + 1) return {.rows = rows};
  FourthMoments::Products tails{};
  Nested means = df, noise;
  if (fourth != nullptr) {
    const auto of_x = excess(fourth->of_x, x, rows), of_y = excess(fourth->of_y, y, rows);
    for (std::size_t k = 0; k < tails.size(); ++k) tails[k] = of_x[k] * of_y[k] / rows;
    if (!fourth->are_exchangeable) means = fourth->of_both;
    noise = fourth->noise;
  }
  // `of` picks a part's share of a figure.
  const auto part = [&](auto of, double from_tails) {
    const double normal =
        2 * of(df) * (spare - of(x)) * (spare - of(y)) / ((spare + 2) * (spare - 1));
    const auto answer = [&](double mean, double variance) {
      const double statistic = spare * std::max(of(trace.squares), 0.0);
      return scaled_chi_square(statistic * of(df) / (mean + of(noise)), of(df), variance, rows);
    };
    const Answer by_tails = answer(of(df), std::max(normal + from_tails, normal / 2));
    if (of(means) <= of(df)) return by_tails;
    return std::ranges::max(by_tails, answer(of(means), normal), {}, &Answer::log_p);
  };
  const Answer lead = part([](Nested figure) { return figure.lead; }, tails[0]);
  if (df.all == df.lead || spare < std::max(x.all, y.all) + 1) return lead;
  const Answer rest = part([](Nested figure) { return figure.all - figure.lead; },
                           tails[2] - 2 * tails[1] + tails[0]);
  // The two parts are independent, so the chance that either is as extreme has no double count.
  Answer either = stronger_of(lead, rest, kShareOfLead);
  either.log_p += std::log1p(-kShareOfLead * (1 - kShareOfLead) * std::exp(either.log_p));
  either.log_p = std::min(either.log_p, 0.0);
  return either;
}

}  // namespace pgmkit::learn::independence
