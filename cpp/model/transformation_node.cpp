// A transformation model as a node: its values' distribution, with a share of gross errors.
#include <algorithm>
#include <atomic>
#include <numeric>
#include <stdexcept>

#include "model/contamination.hpp"
#include "model/latent_rows.hpp"
#include "model/logistic_intervals.hpp"

namespace pgmkit::model {
namespace {

constexpr auto kEveryRow = [] {
  std::array<std::uint8_t, kernels::kTreeRows> rows;
  std::iota(rows.begin(), rows.end(), 0);
  return rows;
}();

std::atomic<std::uint64_t> nodes_made = 0;

class TransformationNode final : public Conditional {
 public:
  TransformationNode(Semiparametric parts, const kernels::Kernels& kernels)
      : parts_(std::move(parts)),
        h_(parts_.transformation.value()),
        errors_(h_),
        share_(parts_.error_share),
        kernels_(kernels) {
    parts_.predictor.check();
    h_.check();
    const std::size_t features = parts_.predictor.effects.size();
    parts_.location_scale.check(features);
    parts_.tilt.check(features);
    const bool holds_states =
        h_.steps_per_unit == 1 && h_.lower_bound == -0.5 && h_.upper_bound == parts_.states - 0.5;
    if (!(share_ >= 0 && share_ < 1) || parts_.predictor.intercepts.size() != 1 ||
        parts_.location_scale.outputs != 2 || parts_.class_edges.size() >= parts_.tilt.outputs ||
        !std::ranges::is_sorted(parts_.class_edges) || (parts_.states > 0 && !holds_states)) {
      throw std::invalid_argument("the parts of the transformation model do not agree");
    }
    for (std::uint32_t state = 0; state < parts_.states; ++state)
      by_state_.push_back(locate(state));
  }

  bool fits(const Rows& rows, const count::Axes& family) const override {
    return parts_.predictor.fits(rows, family) &&
           rows.columns[family.back()].states == parts_.states;
  }

  bool is_whole() const override { return parts_.states == 0 && h_.steps_per_unit == 1; }
  bool is_count() const override { return is_whole() && h_.lower_bound >= -0.5; }
  bool has_point_masses() const override { return h_.has_point_masses(); }

  void draw(const Rows& rows, const count::Axes& family, count::RowBlock block, Random random,
            void* values) const override {
    const auto draw_as = [&]<class Value>(const Value*) {
      for_each_block(rows, family, block, [&](std::size_t, auto part, const LatentRows& latent) {
        double levels[kernels::kTreeRows], drawn[kernels::kTreeRows];
        for (std::size_t row = 0; row < part.size; ++row) {
          levels[row] = random.uniform();
          drawn[row] = (levels[row] - share_) / (1 - share_);
        }
        latent.find_quantiles(kernels_, std::span(kEveryRow).first(part.size), drawn);
        for (std::size_t row = 0; row < part.size; ++row) {
          if (levels[row] < share_) drawn[row] = errors_.quantile(levels[row] / share_);
          static_cast<Value*>(values)[part.first + row] =
              static_cast<Value>(h_.inverse(drawn[row]));
        }
      });
    };
    if (parts_.states == 0) return draw_as(static_cast<const double*>(values));
    rows.columns[family.back()].visit(draw_as);
  }

  void add_log_probabilities(const Rows& rows, const count::Axes& family, count::RowBlock block,
                             double* totals) const override {
    const auto add = [&](std::size_t first, auto part, const LatentRows& latent) {
      double values[kernels::kTreeRows];
      read_as_reals(rows, family.back(), part, values);
      add_logs({values, part.size}, latent, totals + first);
    };
    for_each_block(rows, family, block, add);
  }

  void cdf(const Rows& rows, const count::Axes& family, count::RowBlock block, double* below,
           double* through) const override {
    const auto write = [&](std::size_t first, auto part, const LatentRows& latent) {
      double values[kernels::kTreeRows];
      read_as_reals(rows, family.back(), part, values);
      std::pair<double, double> limits;
      for (std::size_t row = 0; row < part.size; ++row) {
        if (row == 0 || values[row] != values[row - 1]) limits = h_.limits(values[row]);
        const auto [low, high] = limits;
        below[first + row] = mixed_cdf(latent, row, low);
        through[first + row] = high == low ? below[first + row] : mixed_cdf(latent, row, high);
      }
    };
    for_each_block(rows, family, block, write);
  }

  void quantile(const Rows& rows, const count::Axes& family, count::RowBlock block,
                const double* levels, double* values) const override {
    const auto write = [&](std::size_t first, auto part, const LatentRows& latent) {
      double thresholds[kernels::kTreeRows];
      find_thresholds(latent, {levels + first, part.size}, thresholds);
      std::transform(thresholds, thresholds + part.size, values + first,
                     [&](double threshold) { return h_.inverse(threshold); });
    };
    for_each_block(rows, family, block, write);
  }

 private:
  // What the likelihood needs to know of a value.
  struct Place {
    Transformation::Interval interval;
    double as_error;
    std::size_t own_class;
  };

  Place locate(double value) const {
    const Transformation::Interval own = h_.interval(value);
    return {own, share_ * errors_.likelihood(own), math::count_below(parts_.class_edges, own.high)};
  }

  void add_logs(std::span<const double> values, const LatentRows& latent, double* totals) const {
    thread_local LogisticIntervals scratch;
    LogisticIntervals& intervals = scratch;
    intervals.resize(values.size());
    double factors[kernels::kTreeRows], as_error[kernels::kTreeRows];
    Place place{};
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (!by_state_.empty()) {
        place = by_state_[static_cast<std::uint32_t>(values[row])];
      } else if (row == 0 || values[row] != values[row - 1]) {
        place = locate(values[row]);
      }
      const Transformation::Interval& own = place.interval;
      as_error[row] = place.as_error;
      intervals.set(row, latent.standardised(row, own.low), latent.standardised(row, own.high),
                    (own.high - own.low) * latent.inverse_scale(row));
      factors[row] = (1 - share_) * latent.factor(row, place.own_class);
      if (own.slope > 0) factors[row] *= own.slope * latent.inverse_scale(row);
      totals[row] += own.log_share;
    }
    intervals.evaluate(kernels_);
    for (std::size_t row = 0; row < values.size(); ++row) {
      if (intervals.width(row) > 0) factors[row] *= intervals.width_factor(row);
      if (as_error[row] > 0) {
        factors[row] = intervals.times(row, factors[row]) + as_error[row];
      } else {
        totals[row] += intervals.log_times(row, std::exchange(factors[row], 1));
      }
    }
    add_logarithms(kernels_, factors, values.size(), totals);
  }

  double mixed_cdf(const LatentRows& latent, std::size_t row, double threshold) const {
    return (1 - share_) * latent.cdf(row, threshold) + share_ * errors_.cdf(threshold);
  }

  // The errors are so few that substituting for their share nearly always ends in two steps.
  void find_thresholds(const LatentRows& latent, std::span<const double> levels,
                       double* thresholds) const {
    constexpr int kSubstitutions = 4;
    double below[kernels::kTreeRows], found[kernels::kTreeRows];
    std::ranges::copy(levels, below);
    std::array open = kEveryRow;
    std::size_t count = levels.size();
    for (int step = 0; step < kSubstitutions && count > 0; ++step) {
      for (std::size_t at = 0; at < count; ++at)
        found[at] = (levels[open[at]] - share_ * below[open[at]]) / (1 - share_);
      latent.find_quantiles(kernels_, std::span(open).first(count), found);
      const std::size_t tried = std::exchange(count, 0);
      for (std::size_t at = 0; at < tried; ++at) {
        const std::uint8_t row = open[count] = open[at];
        const double own_level = levels[row] - share_ * below[row];
        const double earlier = std::exchange(below[row], errors_.cdf(thresholds[row] = found[at]));
        count += !(own_level > 0 && own_level < 1 - share_) |
                 !is_near(share_ * (below[row] - earlier), levels[row]);
      }
    }
    for (const std::uint8_t row : std::span(open).first(count))
      thresholds[row] = solve(latent, row, levels[row]);
  }

  static bool is_near(double error, double level) {
    constexpr double kTolerance = 1e-7;  // as a share of the tail
    return std::abs(error) <= kTolerance * std::min(level, 1 - level);
  }

  // In a tail that the errors dominate: the Illinois method on the log odds (Dowell & Jarratt
  // 1971).
  double solve(const LatentRows& latent, std::uint8_t row, double level) const {
    constexpr int kMaxSteps = 100;
    const auto given_errors = [&](double below) {
      double own = (level - share_ * below) / (1 - share_);
      latent.find_quantiles(kernels_, {&row, 1}, &own);
      return own;
    };
    const auto excess = [&](double reached) {
      return std::log(reached * (1 - level) / ((1 - reached) * level));
    };
    double ends[] = {errors_.lowest(), errors_.highest()};
    const double least = mixed_cdf(latent, row, ends[0]), most = mixed_cdf(latent, row, ends[1]);
    if (level <= least) return given_errors(0);
    if (level >= most) return given_errors(1);
    double excesses[] = {excess(least), excess(most)};
    for (int step = 0, last = -1; step < kMaxSteps; ++step) {
      double next = ends[0] + (ends[1] - ends[0]) * excesses[0] / (excesses[0] - excesses[1]);
      if (!(next > ends[0] && next < ends[1])) next = (ends[0] + ends[1]) / 2;
      const double reached = mixed_cdf(latent, row, next);
      if (is_near(reached - level, level) || next == ends[0] || next == ends[1]) return next;
      const int side = reached > level;
      if (std::exchange(last, side) == side) excesses[1 - side] /= 2;
      ends[side] = next, excesses[side] = excess(reached);
    }
    return ends[1];
  }

  template <class Use>
  void for_each_block(const Rows& rows, const count::Axes& family, count::RowBlock block,
                      Use use) const {
    thread_local LatentRows scratch;
    LatentRows& latent = scratch;
    for_each_tree_block(block, [&](std::size_t first, count::RowBlock part) {
      latent.evaluate(parts_, serial_, kernels_, rows, family, part);
      use(first, part, latent);
    });
  }

  const Semiparametric parts_;
  const Transformation& h_;
  const Contamination errors_;
  const double share_;
  const kernels::Kernels& kernels_;
  std::vector<Place> by_state_;
  const std::uint64_t serial_ = ++nodes_made;
};

}  // namespace

std::shared_ptr<Conditional> make_transformation_node(Semiparametric parts,
                                                      const kernels::Kernels& kernels) {
  return std::make_shared<TransformationNode>(std::move(parts), kernels);
}

}  // namespace pgmkit::model
