#include "learn/nodes/fit.hpp"

#include <deque>
#include <numeric>

#include "learn/nodes/cumulative_logit.hpp"
#include "learn/nodes/losses.hpp"
#include "math/sorted.hpp"

namespace pgmkit::learn::nodes {
namespace {

// An ordinal column has at most 20 states by guess. Many parents share the total, for speed.
constexpr std::size_t kMaxKnots = 20, kKnotsInAll = 200;
// Each step can double the coefficients, so this reaches any that rounding leaves meaningful.
constexpr int kMaxSteps = 20;
constexpr int kMaxSweeps = 8;         // over the classes of a softmax, after which trees take over
constexpr double kGainPerRow = 3e-4;  // below which a step is the last
// Of the thresholds, in units of the noise. A closer fit would gain nothing that users can see, and
// samplers could not move along it.
constexpr double kMaxRange = 2000;
// Gross errors get Jeffreys' half a row, but never so much that samples would show it.
constexpr double kErrorRows = 0.5, kMaxErrorShare = 1e-3;
// An effect is called curved if it spends so many degrees of freedom beyond its trend.
constexpr double kCurvedFreedom = 0.8;

class NodeFitter {
 public:
  NodeFitter(const Sample& sample, bool with_trees, const kernels::Kernels& kernels, Worker worker)
      : sample_(sample),
        with_trees_(with_trees && !sample.parents.empty()),
        kernels_(kernels),
        worker_(worker),
        features_(sample.size()),
        total_weight_(std::accumulate(sample.weights.begin(), sample.weights.end(), 0.0)) {
    const std::size_t knots =
        std::clamp<std::size_t>(kKnotsInAll / (sample.parents.size() + 1), 2, kMaxKnots);
    for (const Variable& parent : sample.parents) {
      const Distinct distinct(parent.values, sample.weights);
      terms_.emplace_back(parent, distinct, knots);
      if (with_trees_) features_.add(parent, distinct);
      result_.parts.predictor.parent_states.push_back(parent.states);
    }
    if (sample.groups.states > 0) {
      terms_.emplace_back(sample.groups, Distinct(sample.groups.values, sample.weights), knots);
    }
    result_.parts.states = sample.child.states;
    result_.parts.error_share =
        std::min(kErrorRows / static_cast<double>(sample.size()), kMaxErrorShare);
  }

  Fitted fit_ordered() && {
    const Cells cells(sample_);
    std::deque<CumulativeLogit> fits;
    CumulativeLogit& fit = fits.emplace_back(cells.outcome(), terms_, sample_.weights, kernels_);
    const auto is_exact = [&] {
      return fit.thresholds().back() - fit.thresholds().front() > kMaxRange;
    };
    converge([&] { return is_exact() ? 0 : fit.step(); }, kMaxSteps);
    keep(fits, {0});
    result_.log_likelihood += fit.log_likelihood() + cells.log_jacobian();
    model::Semiparametric& parts = result_.parts;
    const auto& h =
        parts.transformation.emplace(cells.transformation(fit.thresholds(), fit.locations()));
    if (!with_trees_) return std::move(result_);

    const std::vector<double>& locations = fit.locations();
    std::vector<model::Transformation::Interval> intervals;
    for (const double value : sample_.child.values) intervals.push_back(h.interval(value));
    if (cells.outcome().cell_weights.size() > 2) {
      parts.location_scale = boosted(location_scale_loss(intervals, locations, kernels_));
    }
    const std::vector<double> edges = cells.class_edges(h, kernels::kMaxTreeOutputs);
    if (edges.empty()) return std::move(result_);
    std::vector<std::uint8_t> observed;
    for (const auto& interval : intervals) {
      observed.push_back(static_cast<std::uint8_t>(math::count_below(edges, interval.high)));
    }
    const std::vector<double> probabilities = class_probabilities(edges, locations);
    parts.tilt = boosted(softmax_loss(observed, probabilities, kernels_));
    if (!parts.tilt.empty()) parts.class_edges = edges;
    return std::move(result_);
  }

  // Each class in turn is a logistic regression against the rest, whose predictors are its offset.
  Fitted fit_nominal() && {
    const std::vector<std::uint8_t> observed = choose_classes();
    const std::size_t classes = *std::ranges::max_element(observed) + 1u, rows = sample_.size();
    std::deque<Outcome> outcomes;
    std::deque<CumulativeLogit> fits;
    for (std::size_t own = classes == 2; own < classes; ++own) {
      Outcome& outcome = outcomes.emplace_back(Outcome{{}, {0, 0}});
      for (std::size_t row = 0; row < rows; ++row) {
        outcome.rows.push_back({observed[row] == own, 0, 1});
        outcome.cell_weights[observed[row] == own] += sample_.weights[row];
      }
      fits.emplace_back(outcome, terms_, sample_.weights, kernels_);
    }
    const std::size_t first = classes - fits.size();
    std::vector<double> logits(rows * classes), shares, offsets(rows);
    const auto copy_logits = [&](std::size_t own) {
      const CumulativeLogit& fit = fits[own - first];
      for (std::size_t row = 0; row < rows; ++row) {
        logits[row * classes + own] = fit.locations()[row] - fit.thresholds()[1];
        if (!shares.empty())
          shares[row * classes + own] =
              std::exp(std::clamp(logits[row * classes + own], -300.0, 300.0));
      }
    };
    for (std::size_t own = first; own < classes; ++own) copy_logits(own);
    model::exponentiate(kernels_, shares = logits);
    const auto sweep = [&] {
      double gain = 0;
      for (std::size_t own = first; own < classes; ++own) {
        worker_.checkpoint();
        for (std::size_t row = 0; row < rows && first == 0; ++row) {
          const double* const all = &shares[row * classes];
          offsets[row] = -std::log(
              std::accumulate(all + own + 1, all + classes, std::accumulate(all, all + own, 0.0)));
        }
        if (first == 0) fits[own].set_offsets(offsets);
        gain += fits[own - first].step();
        copy_logits(own);
      }
      return gain;
    };
    converge(sweep, classes == 2 ? kMaxSteps : kMaxSweeps);

    std::vector<double> intercepts(first);
    for (const CumulativeLogit& fit : fits) intercepts.push_back(-fit.thresholds()[1]);
    keep(fits, intercepts);
    for (std::size_t row = 0; row < rows; ++row) {
      const std::span<double> own(&shares[row * classes], classes);
      const double total = std::accumulate(own.begin(), own.end(), 0.0);
      for (double& share : own) share /= total;
      const auto state = static_cast<std::size_t>(sample_.child.values[row]);
      result_.log_likelihood +=
          sample_.weights[row] * std::log(own[observed[row]] * result_.parts.state_shares[state]);
    }
    if (with_trees_) result_.parts.tilt = boosted(softmax_loss(observed, shares, kernels_));
    result_.parts.tilt.outputs = model::ObliviousTrees::padded(classes);
    return std::move(result_);
  }

 private:
  template <class Step>
  void converge(Step step, int max_steps) const {
    const double enough = std::max(0.1, kGainPerRow * total_weight_);
    // The first steps gain little where the variances have yet to adapt.
    const int min_steps = terms_.empty() ? 1 : 3;
    for (int steps = 1; steps <= max_steps; ++steps) {
      worker_.checkpoint();
      if (step() < enough && steps >= min_steps) return;
    }
  }

  // The fits are those of the last equations.
  void keep(const std::deque<CumulativeLogit>& fits, std::vector<double> intercepts) {
    model::AdditivePredictor& predictor = result_.parts.predictor;
    const std::size_t equations = intercepts.size(), first = equations - fits.size();
    predictor.intercepts = std::move(intercepts);
    for (std::size_t term = 0; term < terms_.size(); ++term) {
      std::vector<double> values(terms_[term].levels * equations);
      double bends = 0, variance = 0;
      for (std::size_t own = first; own < equations; ++own) {
        const CumulativeLogit& fit = fits[own - first];
        for (std::size_t level = 0; level < terms_[term].levels; ++level) {
          values[level * equations + own] = fit.values(term)[level];
        }
        bends = std::max(bends, fit.freedom(term, 1) + fit.freedom(term, 2));
        variance += fit.variance(term) / static_cast<double>(fits.size());
      }
      if (term == sample_.parents.size()) {
        predictor.group_offsets = std::move(values);
        predictor.group_sd = std::sqrt(variance);
        continue;
      }
      predictor.effects.push_back(terms_[term].effect(std::move(values), equations));
      const bool is_spline = !terms_[term].knots.empty();
      result_.is_curved.push_back(is_spline &&
                                  (bends > kCurvedFreedom || !terms_[term].is_linear_in_values));
    }
    for (const CumulativeLogit& fit : fits) result_.freedom += fit.freedom();
    result_.log_likelihood -= result_.freedom;
  }

  model::ObliviousTrees boosted(const MakeLoss& loss) {
    Boosted found = boost(features_, sample_.weights, loss, kernels_, worker_);
    result_.log_likelihood += found.gain;
    return std::move(found.trees);
  }

  // By row and class, under the location and scale so far.
  std::vector<double> class_probabilities(const std::vector<double>& edges,
                                          const std::vector<double>& locations) const {
    const std::size_t classes = edges.size() + 1, parents = sample_.parents.size();
    std::vector<double> features(parents * kernels::kTreeRows), ends;
    const std::vector<std::uint8_t> varies(parents, 1);
    model::for_each_tree_block({0, sample_.size()}, [&](std::size_t first, count::RowBlock block) {
      for (std::size_t at = 0; at < parents; ++at) {
        std::copy_n(sample_.parents[at].values.data() + first, block.size,
                    &features[at * kernels::kTreeRows]);
      }
      float sums[2 * kernels::kTreeRows] = {};
      kernels_.boosting->add_trees(result_.parts.location_scale.view(),
                                   {block.size, features.data(), varies.data()}, sums);
      for (std::size_t row = 0; row < block.size; ++row) {
        const double scale = model::Semiparametric::inverse_scale(sums[2 * row + 1]);
        for (const double edge : edges)
          ends.push_back((locations[first + row] + sums[2 * row] - edge) * scale);
        ends.push_back(-model::kUnbounded);
      }
    });
    model::exponentiate(kernels_, ends);
    for (double& end : ends) end = 1 / (1 + end);
    for (std::size_t at = ends.size(); at-- > 0;) ends[at] -= at % classes ? ends[at - 1] : 0;
    return ends;
  }

  // The commonest states get a class each. The others, and any unseen, share the last one.
  std::vector<std::uint8_t> choose_classes() {
    constexpr double kPseudoCount = 0.5;  // Jeffreys'
    const std::size_t states = sample_.child.states;
    std::vector<double> weights(states);
    for (std::size_t row = 0; row < sample_.size(); ++row) {
      weights[static_cast<std::size_t>(sample_.child.values[row])] += sample_.weights[row];
    }
    std::vector<std::size_t> order(states);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::stable_sort(order, std::greater(), [&](auto state) { return weights[state]; });
    const auto seen = static_cast<std::size_t>(
        std::ranges::count_if(weights, [](double weight) { return weight > 0; }));
    const std::size_t last = std::min(seen, kernels::kMaxTreeOutputs) - 1;
    double shared = 0;
    for (const std::size_t state : std::span(order).subspan(last))
      shared += weights[state] + kPseudoCount;
    model::Semiparametric& parts = result_.parts;
    parts.state_classes.resize(states), parts.state_shares.resize(states);
    for (std::size_t rank = 0; rank < states; ++rank) {
      parts.state_classes[order[rank]] = static_cast<std::uint32_t>(std::min(rank, last));
      parts.state_shares[order[rank]] =
          rank < last ? 1 : (weights[order[rank]] + kPseudoCount) / shared;
    }
    result_.log_likelihood -= static_cast<double>(seen - 1 - last);
    std::vector<std::uint8_t> observed;
    for (const double state : sample_.child.values) {
      observed.push_back(
          static_cast<std::uint8_t>(parts.state_classes[static_cast<std::size_t>(state)]));
    }
    return observed;
  }

  const Sample& sample_;
  const bool with_trees_;
  const kernels::Kernels& kernels_;
  const Worker worker_;
  std::vector<SmoothTerm> terms_;
  BinnedFeatures features_;
  const double total_weight_;
  Fitted result_;
};

}  // namespace

Fitted fit_semiparametric(const Sample& sample, bool with_trees, const kernels::Kernels& kernels,
                          Worker worker) {
  NodeFitter fitter(sample, with_trees, kernels, worker);
  return sample.child.scale == Scale::nominal ? std::move(fitter).fit_nominal()
                                              : std::move(fitter).fit_ordered();
}

}  // namespace pgmkit::learn::nodes
