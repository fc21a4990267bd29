// The upper tail of the chi-square distribution, in logs so that strong dependences can be ranked.
#include "learn/independence/test.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "math/logarithms.hpp"

namespace pgmkit::learn::independence {
namespace {

constexpr double kPrecision = 1e-13;  // relative; safely above rounding, so the loops end

// Of erfc(sqrt(x)). Far out, its asymptotic series is quicker and cannot underflow.
double log_normal_tails(double x) {
  if (x < 30) return std::log(std::erfc(std::sqrt(x)));
  const double inverse = 0.5 / x;
  double series = 1;
  for (double odd = 17; odd > 0; odd -= 2) series = 1 - odd * inverse * series;
  return 0.5 * std::log(series * series * inverse * (2 * std::numbers::inv_pi)) - x;
}

// The regularised upper incomplete gamma function, by the series for its complement or by
// Legendre's continued fraction.
double log_upper_gamma(double a, double x) {
  if (a == 0.5) return log_normal_tails(x);
  const double log_factor = a * std::log(x) - x - math::log_gamma(a);
  if (x < a + 3) {
    double term = 1 / a, sum = term;
    for (double step = a + 1; term > kPrecision * sum; ++step) sum += term *= x / step;
    return std::log1p(-sum * std::exp(log_factor));
  }
  double denominator = x + 1 - a, upper = 1e300, lower = 1 / denominator, fraction = lower;
  for (double step = 1, change = 0; std::abs(change - 1) > kPrecision; ++step) {
    const double numerator = step * (a - step);
    denominator += 2;
    lower = 1 / (denominator + numerator * lower);
    upper = denominator + numerator / upper;
    fraction *= change = upper * lower;
  }
  return log_factor + std::log(fraction);
}

}  // namespace

Answer chi_square_answer(double statistic, double df, double rows) {
  if (!(df > 0 && std::isfinite(df) && std::isfinite(statistic))) return {.rows = rows};
  statistic = std::max(statistic, 0.0);
  return {statistic, df, statistic == 0 ? 0 : log_upper_gamma(df / 2, statistic / 2), rows};
}

Answer stronger_of(Answer first, Answer second, double share_of_first) {
  first.log_p -= std::log(share_of_first);
  second.log_p -= std::log1p(-share_of_first);
  first.min_df = second.min_df = std::min(first.min_df, second.min_df);
  return first.log_p <= second.log_p ? first : second;
}

}  // namespace pgmkit::learn::independence
