#include "model/copula_node.hpp"

#include <algorithm>
#include <stdexcept>

#include "math/logarithms.hpp"
#include "math/normal.hpp"
#include "math/variates.hpp"
#include "model/distinct_parents.hpp"
#include "model/predictor.hpp"

namespace pgmkit::model {
namespace {

// One row in a billion has a larger score. The cap bounds the pull of a wrong value.
constexpr double kMaxNormalScore = 6;
// The mean of a narrower interval is within 0.002 of its middle, up to a score of 2.
constexpr double kNarrowInterval = 0.1;

class CopulaNode final : public NormalScoreConditional {
 public:
  CopulaNode(std::shared_ptr<const Transformation> h, std::uint32_t states, ProbitLink link,
             double intercept, std::vector<CopulaTerm> terms)
      : h_(std::move(h)),
        states_(states),
        link_(link),
        intercept_(intercept),
        terms_(std::move(terms)) {
    const bool holds_states =
        h_->steps_per_unit == 1 && h_->lower_bound == -0.5 && h_->upper_bound == states - 0.5;
    const auto is_sound = [](const CopulaTerm& term) {
      return term.margin ? term.effects.size() == 1 : !term.effects.empty();
    };
    if ((states > 0 && !holds_states) || !std::ranges::all_of(terms_, is_sound)) {
      throw std::invalid_argument("the parts of the node do not agree");
    }
  }

  bool fits(const Rows& rows, const count::Axes& family) const override {
    if (family.size() != terms_.size() + 1) return false;
    for (std::size_t parent = 0; parent < terms_.size(); ++parent) {
      const auto& [margin, effects] = terms_[parent];
      if (rows.columns[family[parent]].states != (margin ? 0 : effects.size())) return false;
    }
    return rows.columns[family.back()].states == states_;
  }

  bool is_whole() const override { return states_ == 0 && h_->steps_per_unit == 1; }
  bool is_count() const override { return is_whole() && h_->lower_bound >= -0.5; }
  bool has_point_masses() const override { return h_->has_point_masses(); }

  void draw(const Rows& rows, const count::Axes& family, count::RowBlock block, Random random,
            void* values) const override {
    const BlockReals locations = locate(rows, family, block);
    math::Variates variates(random);
    const auto draw_as = [&]<class Value>(const Value*) {
      for (std::size_t row = 0; row < block.size; ++row) {
        const bool is_error = variates.uniform() < link_.error_share;
        const double noise = variates.normal();
        const double drawn = is_error ? link_.error_sd * noise : locations[row] + noise;
        static_cast<Value*>(values)[block.first + row] = static_cast<Value>(h_->inverse(drawn));
      }
    };
    if (states_ == 0) return draw_as(static_cast<const double*>(values));
    rows.columns[family.back()].visit(draw_as);
  }

  void add_log_probabilities(const Rows& rows, const count::Axes& family, count::RowBlock block,
                             double* totals) const override {
    const BlockReals locations = locate(rows, family, block);
    BlockReals values;
    read_as_reals(rows, family.back(), block, values.data());
    Transformation::Interval own{};
    for (std::size_t row = 0; row < block.size; ++row) {
      if (row == 0 || values[row] != values[row - 1]) own = h_->interval(values[row]);
      totals[row] += link_.log_likelihood(own, locations[row]);
    }
  }

  void normal_scores(const Rows& rows, const count::Axes& family, count::RowBlock block,
                     double* below, double* through) const override {
    const BlockReals locations = locate(rows, family, block);
    BlockReals values;
    read_as_reals(rows, family.back(), block, values.data());
    for (std::size_t row = 0; row < block.size; ++row) {
      const auto [low, high] = h_->limits(values[row]);
      below[row] = link_.score_at(low, locations[row]);
      through[row] = high == low ? below[row] : link_.score_at(high, locations[row]);
    }
  }

  void at_normal_scores(const Rows& rows, const count::Axes& family, count::RowBlock block,
                        const double* scores, double* values) const override {
    const BlockReals locations = locate(rows, family, block);
    for (std::size_t row = 0; row < block.size; ++row) {
      values[row] = h_->inverse(link_.threshold_at(scores[row], locations[row]));
    }
  }

 private:
  BlockReals locate(const Rows& rows, const count::Axes& family, count::RowBlock block) const {
    BlockReals sums;
    std::fill_n(sums.begin(), block.size, intercept_);
    for (std::size_t parent = 0; parent < terms_.size(); ++parent) {
      const CopulaTerm& term = terms_[parent];
      if (!term.margin) {
        rows.columns[family[parent]].visit([&](const auto* codes) {
          for (std::size_t row = 0; row < block.size; ++row) {
            sums[row] += term.effects[codes[block.first + row]];
          }
        });
        continue;
      }
      const double* const values = rows.numbers(family[parent], block);
      double effect = 0;
      for (std::size_t row = 0; row < block.size; ++row) {
        // In inference most parents are the same in every row.
        if (row == 0 || values[row] != values[row - 1]) {
          effect = term.effects[0] * normal_score(*term.margin, values[row]);
        }
        sums[row] += effect;
      }
    }
    return sums;
  }

  const std::shared_ptr<const Transformation> h_;
  const std::uint32_t states_;
  const ProbitLink link_;
  const double intercept_;
  const std::vector<CopulaTerm> terms_;
};

}  // namespace

double normal_score(const Transformation& h, double value) {
  const Transformation::Interval own = h.interval(value);
  const double low = std::clamp(own.low, -kMaxNormalScore, kMaxNormalScore);
  const double high = std::clamp(own.high, -kMaxNormalScore, kMaxNormalScore);
  if (high - low < kNarrowInterval) return (low + high) / 2;
  return (std::exp(math::normal_log_density(low)) - std::exp(math::normal_log_density(high))) /
         (math::normal_cdf(high) - math::normal_cdf(low));
}

double ProbitLink::log_likelihood(const Transformation::Interval& value, double location) const {
  const auto under = [&](double mean, double sd) {
    const double low = (value.low - mean) / sd, high = (value.high - mean) / sd;
    return value.slope > 0 ? std::log(value.slope / sd) + math::normal_log_density(low)
                           : math::normal_log_mass(low, high);
  };
  return value.log_share + math::log_add(std::log1p(-error_share) + under(location, 1),
                                         std::log(error_share) + under(0, error_sd));
}

double ProbitLink::cdf(double threshold, double location) const {
  return (1 - error_share) * math::normal_cdf(threshold - location) +
         error_share * math::normal_cdf(threshold / error_sd);
}

// Only a lower tail keeps its precision, so an upper one is mirrored.
double ProbitLink::score_at(double threshold, double location) const {
  const double side = threshold > location ? -1 : 1;
  return side * math::normal_quantile(cdf(side * threshold, side * location));
}

// Newton's method, with bisection where it leaves the bracket of the two components' quantiles.
double ProbitLink::threshold_at(double score, double location) const {
  constexpr int kMaxSteps = 60;
  constexpr double kTolerance = 1e-7;  // as a share of the level
  if (score > 0) return -threshold_at(-score, -location);
  const double level = math::normal_cdf(score);
  double threshold = location + score;
  double low = std::min(threshold, error_sd * score), high = std::max(threshold, error_sd * score);
  for (int step = 0; step < kMaxSteps; ++step) {
    const double found = cdf(threshold, location);
    if (std::abs(found - level) <= kTolerance * level) break;
    (found < level ? low : high) = threshold;
    const double density =
        (1 - error_share) * std::exp(math::normal_log_density(threshold - location)) +
        error_share / error_sd * std::exp(math::normal_log_density(threshold / error_sd));
    const double next = threshold - std::log(found / level) * found / density;
    threshold = next > low && next < high ? next : (low + high) / 2;
  }
  return threshold;
}

std::shared_ptr<Conditional> make_copula_node(std::shared_ptr<const Transformation> h,
                                              std::uint32_t states, ProbitLink link,
                                              double intercept, std::vector<CopulaTerm> terms) {
  return std::make_shared<CopulaNode>(std::move(h), states, link, intercept, std::move(terms));
}

}  // namespace pgmkit::model
