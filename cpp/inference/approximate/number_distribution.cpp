#include "inference/approximate/number_distribution.hpp"

#include <algorithm>
#include <limits>

#include "math/normal.hpp"

namespace pgmkit::inference::approximate {
namespace {

constexpr double kNormalReach = 39;  // in sds; the density underflows beyond it

double lowest(const MixtureTerm& term) { return term.low - kNormalReach * term.sd; }
double highest(const MixtureTerm& term) { return term.high + kNormalReach * term.sd; }
bool is_point(const MixtureTerm& term) { return lowest(term) == highest(term); }

// P(X <= x)
double share_through(const MixtureTerm& term, double x) {
  if (x >= highest(term)) return 1;
  if (x <= lowest(term)) return 0;
  const double width = term.high - term.low;
  if (term.sd == 0) return (x - term.low) / width;
  if (width < 1e-4 * term.sd) return math::normal_cdf((x - term.low - width / 2) / term.sd);
  const auto integral_from = [&](double end) {
    const double z = (x - end) / term.sd;
    return z * math::normal_cdf(z) + std::exp(math::normal_log_density(z));
  };
  return std::clamp((integral_from(term.low) - integral_from(term.high)) * term.sd / width, 0., 1.);
}

}  // namespace

double probability_between(std::span<const MixtureTerm> terms, double low, double high) {
  double total = 0, inside = 0;
  for (const MixtureTerm& term : terms) {
    total += term.weight;
    const MixtureTerm mirror{1, -term.high, -term.low, term.sd};
    const double through = share_through(term, high), from = share_through(mirror, -low);
    // The smaller of the two keeps its digits in a far tail.
    const double share = is_point(term)   ? through * from
                         : through < from ? through - share_through(term, low)
                                          : from - share_through(mirror, -high);
    inside += term.weight * std::max(share, 0.0);
  }
  return inside / total;
}

// Bisection, which sets aside the terms that fall outside the bracket.
double quantile_of(std::span<const MixtureTerm> terms, double level) {
  constexpr int kMaxHalvings = 100;
  constexpr double kRounding = 1e-12;  // so that a level of 0.3 is reached by masses 0.1 and 0.2
  NumberDistribution live(terms.begin(), terms.end());
  double low = std::numeric_limits<double>::infinity(), high = -low, total = 0;
  for (const MixtureTerm& term : live) {
    low = std::min(low, lowest(term));
    high = std::max(high, highest(term));
    total += term.weight;
  }
  const double wanted = total * (level - kRounding * std::min(level, 1 - level));
  double passed = 0;
  for (int halving = 0; halving < kMaxHalvings; ++halving) {
    const double middle = low / 2 + high / 2;
    if (!(low < middle && middle < high)) break;
    double through = passed;
    for (const MixtureTerm& term : live) through += term.weight * share_through(term, middle);
    (through >= wanted ? high : low) = middle;
    std::erase_if(live, [&](const MixtureTerm& term) {
      if (highest(term) < low) passed += term.weight;
      return highest(term) < low || lowest(term) > high;
    });
  }
  const auto point = std::ranges::find_if(live, is_point);
  return point == live.end() ? high : point->low;
}

}  // namespace pgmkit::inference::approximate
