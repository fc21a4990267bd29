#include "learn/score/regret.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <utility>

#include "math/logarithms.hpp"

namespace pgmkit::learn::score {
namespace {

// The regret is exact up to the same sizes as in R's bnlearn, so that the scores agree.
constexpr std::size_t kMaxExactRows = 1000, kMaxExactStates = 100;

// The sum for two states, which is one plus Ramanujan's Q function.
double binary_sum(std::size_t rows) {
  static const auto sums = [] {
    std::array<double, kMaxExactRows + 1> all{1};
    for (std::size_t n = 1; n < all.size(); ++n) {
      double term = 1;
      for (std::size_t step = 0; term > 1e-18; ++step) {
        all[n] += term;
        term *= static_cast<double>(n - step) / static_cast<double>(n);
      }
    }
    return all;
  }();
  return sums[rows];
}

// The recurrence of Kontkanen & Myllymäki (2007).
double exact_regret(std::size_t rows, std::size_t states) {
  double before = 1, sum = binary_sum(rows);
  for (std::size_t step = 1; step + 2 <= states; ++step) {
    before =
        std::exchange(sum, sum + before * static_cast<double>(rows) / static_cast<double>(step));
  }
  return std::log(sum);
}

// Szpankowski (1998), as the rows grow.
double regret_of_many_rows(double n, double k) {
  const double ratio = std::exp(math::log_gamma(k / 2) - math::log_gamma((k - 1) / 2));
  return (k - 1) / 2 * std::log(n / 2) + std::log(std::numbers::pi) / 2 - math::log_gamma(k / 2) +
         std::numbers::sqrt2 * k * ratio / (3 * std::sqrt(n)) +
         ((3 + k * (k - 2) * (2 * k + 1)) / 36 - ratio * ratio * k * k / 9) / n;
}

// Szpankowski & Weinberger (2012), as the states grow with the rows.
double regret_of_many_states(double n, double k) {
  const double a = k / n, excess = 2 / a / (1 + std::sqrt(1 + 4 / a));
  return n * (std::log(a) + (a + 2) * std::log1p(excess) - 1 / (1 + excess)) -
         std::log1p(excess + 2 / a) / 2;
}

}  // namespace

double multinomial_regret(double rows, double states) {
  if (states <= 1 || rows <= 0) return 0;
  if (rows <= 1) return rows * std::log(states);
  if (rows <= kMaxExactRows && states <= kMaxExactStates) {
    const auto whole = static_cast<std::size_t>(rows);
    const double below = exact_regret(whole, static_cast<std::size_t>(states));
    const double rest = rows - static_cast<double>(whole);
    if (rest == 0) return below;
    return std::lerp(below, exact_regret(whole + 1, static_cast<std::size_t>(states)), rest);
  }
  // With more states than rows, the first expansion is far too large, and then loses its digits.
  const double regret = regret_of_many_states(rows, states);
  return states > rows ? regret : std::min(regret, regret_of_many_rows(rows, states));
}

}  // namespace pgmkit::learn::score
