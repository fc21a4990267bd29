#include "math/normal.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace pgmkit::math {
namespace {

constexpr double kFarTail = -35;  // the distribution function underflows below about -37.5

using Polynomial = std::array<double, 8>;  // the highest power first

double ratio_at(double x, const Polynomial& above, const Polynomial& below) {
  double numerator = 0, denominator = 0;
  for (std::size_t term = 0; term < above.size(); ++term) {
    numerator = numerator * x + above[term];
    denominator = denominator * x + below[term];
  }
  return numerator / denominator;
}

// Far out, by the asymptotic series of Mills' ratio.
double normal_log_cdf(double z) {
  if (z > kFarTail) return std::log(normal_cdf(z));
  const double t = 1 / (z * z);
  return normal_log_density(z) + std::log((1 - t * (1 - 3 * t * (1 - 5 * t * (1 - 7 * t)))) / -z);
}

}  // namespace

// Algorithm AS 241 (Wichura 1988).
double normal_quantile(double level) {
  const double centred = level - 0.5;
  if (std::abs(centred) <= 0.425) {
    return centred * ratio_at(0.180625 - centred * centred,
                              {2509.0809287301226727, 33430.575583588128105, 67265.770927008700853,
                               45921.953931549871457, 13731.693765509461125, 1971.5909503065514427,
                               133.14166789178437745, 3.387132872796366608},
                              {5226.495278852545925, 28729.085735721942674, 39307.89580009271061,
                               21213.794301586595867, 5394.1960214247511077, 687.1870074920579083,
                               42.313330701600911252, 1});
  }
  const double tail = std::min(level, 1 - level);
  if (tail <= 0) return std::copysign(std::numeric_limits<double>::infinity(), centred);
  const double root = std::sqrt(-std::log(tail));
  const double size =
      root <= 5
          ? ratio_at(root - 1.6,
                     {7.7454501427834140764e-4, 0.0227238449892691845833, 0.24178072517745061177,
                      1.27045825245236838258, 3.64784832476320460504, 5.7694972214606914055,
                      4.6303378461565452959, 1.42343711074968357734},
                     {1.05075007164441684324e-9, 5.475938084995344946e-4, 0.0151986665636164571966,
                      0.14810397642748007459, 0.68976733498510000455, 1.6763848301838038494,
                      2.05319162663775882187, 1})
          : ratio_at(root - 5,
                     {2.01033439929228813265e-7, 2.71155556874348757815e-5,
                      0.0012426609473880784386, 0.026532189526576123093, 0.29656057182850489123,
                      1.7848265399172913358, 5.4637849111641143699, 6.6579046435011037772},
                     {2.04426310338993978564e-15, 1.4215117583164458887e-7,
                      1.8463183175100546818e-5, 7.868691311456132591e-4, 0.0148753612908506148525,
                      0.13692988092273580531, 0.59983220655588793769, 1});
  return std::copysign(size, centred);
}

double normal_log_mass(double low, double high) {
  if (!(low < high)) return -std::numeric_limits<double>::infinity();
  if (low + high > 0) return normal_log_mass(-high, -low);
  if (high > kFarTail) return std::log(normal_cdf(high) - normal_cdf(low));
  const double upper = normal_log_cdf(high);
  return upper + std::log(-std::expm1(normal_log_cdf(low) - upper));
}

double truncated_normal_quantile(double low, double high, double level) {
  if (!(low < high)) return low;
  if (low + high > 0) return -truncated_normal_quantile(-high, -low, 1 - level);
  if (high > kFarTail) {
    const double below = normal_cdf(low);
    return std::clamp(normal_quantile(below + level * (normal_cdf(high) - below)), low, high);
  }
  const double upper = normal_log_cdf(high);
  const double wanted = upper + std::log1p((1 - level) * std::expm1(normal_log_cdf(low) - upper));
  double z = high;  // Newton's method, as the log is all but straight here
  for (int step = 0; step < 5; ++step) z += (wanted - normal_log_cdf(z)) / (-z - 1 / z);
  return std::clamp(z, low, high);
}

}  // namespace pgmkit::math
