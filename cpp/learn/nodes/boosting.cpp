#include "learn/nodes/boosting.hpp"

#include <algorithm>
#include <numeric>

#include "base/random.hpp"
#include "learn/nodes/tuning.hpp"
#include "math/matrix.hpp"

namespace pgmkit::learn::nodes {
namespace {

constexpr std::size_t kMaxStates = 64;

class TreeGrower {
 public:
  TreeGrower(const BinnedFeatures& features, const kernels::BoostingKernels& kernels)
      : features_(features), kernels_(kernels), leaves_(features.rows) {
    const std::size_t count = features.columns.size();
    bins_.resize(features.rows * count);
    for (std::size_t at = 0; at < bins_.size(); ++at) {
      bins_[at] = features.columns[at % count][at / count];
    }
    ratings_.resize(features.splits.size());
    const double rows = static_cast<double>(features.rows);
    max_depth_ = static_cast<std::size_t>(
        std::clamp(std::log2(rows / tune("LEAF", 8)), 1.0, tune("DEPTH", 6)));
    rate_ = static_cast<float>(tune("RATE", 0.2));
    noise_ = tune("NOISE", 0.7);
    least_ = tune("LEAST", 0);
  }

  // Appends a tree to `trees`, and adds it to the loss.
  void grow(Loss& loss, model::ObliviousTrees& trees, Random& random) {
    const std::size_t outputs = trees.outputs = loss.outputs;
    std::ranges::fill(leaves_, 0);
    std::size_t depth = 0;
    double rating = 0;
    std::vector<std::size_t> used;
    while (depth < max_depth_) {
      rate_splits(loss, depth);
      for (const std::size_t bin : used) ratings_[bin] = -1;
      std::size_t bin = 0;
      double top = -1;
      for (std::size_t at = 0; at < ratings_.size(); ++at) {
        const double own = rating + (ratings_[at] - rating) * (1 - noise_ * random.uniform());
        if (own > top && ratings_[at] >= 0) top = own, bin = at;
      }
      if (depth > 1 && ratings_[bin] - rating <= least_ * (1 << depth) * loss.step_share) break;
      rating = ratings_[bin];
      used.push_back(bin);
      split(bin, depth++);
      trees.splits.push_back(features_.splits[bin]);
    }
    trees.depths.push_back(static_cast<std::uint8_t>(depth));

    const std::size_t pairs = outputs << depth;
    sums_.assign(2 * pairs, 0);
    zeros_.resize(features_.rows);
    kernels_.add_histograms(
        {features_.rows, 1, outputs, zeros_.data(), leaves_.data(), loss.derivatives.data()}, pairs,
        sums_.data());
    for (std::size_t at = 0; at < pairs; ++at) {
      const float step = sums_[2 * at] / (sums_[2 * at + 1] + loss.ridges[at % outputs]);
      const float most = loss.max_steps[at % outputs];
      trees.leaves.push_back(rate_ * loss.step_share * std::clamp(step, -most, most));
    }
    loss.add(leaves_, std::span(trees.leaves).last(pairs));
  }

 private:
  void rate_splits(const Loss& loss, std::size_t depth) {
    const std::size_t pairs = std::max(loss.outputs << depth, kernels::kHistogramPadding);
    sums_.assign(2 * pairs * features_.splits.size(), 0);
    kernels_.add_histograms({features_.rows, features_.columns.size(), loss.outputs, bins_.data(),
                             leaves_.data(), loss.derivatives.data()},
                            pairs, sums_.data());
    ridges_.resize(pairs);
    for (std::size_t at = 0; at < pairs; ++at) ridges_[at] = loss.ridges[at % loss.outputs];
    scratch_.resize(4 * pairs);
    for (std::size_t feature = 0; feature < features_.columns.size(); ++feature) {
      const std::size_t first = features_.first_bins[feature];
      kernels_.rate_splits(&sums_[2 * pairs * first], features_.first_bins[feature + 1] - first,
                           pairs, features_.splits[first].is_equality, ridges_.data(),
                           scratch_.data(), &ratings_[first]);
    }
  }

  void split(std::size_t bin, std::size_t level) {
    const auto after = std::ranges::upper_bound(features_.first_bins, bin);
    const auto feature = static_cast<std::size_t>(after - features_.first_bins.begin() - 1);
    const std::uint16_t* const bins = features_.columns[feature].data();
    const bool is_equality = features_.splits[bin].is_equality;
    const auto least = static_cast<std::uint16_t>(bin + !is_equality);
    const auto most = static_cast<std::uint16_t>(is_equality ? bin : UINT16_MAX);
    const auto bit = static_cast<std::uint8_t>(1 << level);
    std::uint8_t* __restrict const leaves = leaves_.data();
    for (std::size_t row = 0, rows = leaves_.size(); row < rows; ++row) {
      leaves[row] |= (bins[row] >= least) & (bins[row] <= most) ? bit : 0;
    }
  }

  const BinnedFeatures& features_;
  const kernels::BoostingKernels& kernels_;
  std::vector<std::uint16_t> bins_, zeros_;
  std::vector<std::uint8_t> leaves_;
  std::vector<float> sums_, ridges_, scratch_, ratings_;
  std::size_t max_depth_;
  float rate_;
  double noise_, least_;
};

struct Fold {
  std::vector<std::size_t> held_out;
  std::unique_ptr<Loss> loss;
  model::ObliviousTrees trees;
};

// Appends the first `count` trees, scaled.
void append(const model::ObliviousTrees& source, std::size_t count, float scale,
            model::ObliviousTrees& target) {
  std::size_t splits = 0, values = 0;
  for (const std::uint8_t depth : std::span(source.depths).first(count)) {
    target.depths.push_back(depth);
    splits += depth;
    values += source.outputs << depth;
  }
  for (const auto& split : std::span(source.splits).first(splits)) target.splits.push_back(split);
  for (const float value : std::span(source.leaves).first(values)) {
    target.leaves.push_back(scale * value);
  }
}

}  // namespace

void BinnedFeatures::add(const Variable& variable, const Distinct& distinct) {
  const auto feature = static_cast<std::uint32_t>(added++);
  const bool is_label = variable.scale == Scale::nominal;
  const auto max_bins = static_cast<std::size_t>(tune("BINS", 32));
  if (distinct.size() < 2 || (is_label && distinct.size() > kMaxStates)) return;
  if (splits.size() + std::max(max_bins, kMaxStates) > UINT16_MAX) return;
  std::vector<std::uint16_t> bin_of;
  double left = static_cast<double>(rows), held = 0;
  for (std::size_t index = 0; index < distinct.size(); ++index) {
    bin_of.push_back(static_cast<std::uint16_t>(splits.size()));
    held += distinct.rows[index];
    const std::size_t bins_left = max_bins - (splits.size() - first_bins.back());
    const bool is_last = index + 1 == distinct.size();
    // A bin ends once it has its share of the rows that are left, or before a value that has.
    const bool ends = is_label || is_last || distinct.size() - index <= bins_left ||
                      (bins_left > 1 && std::max(held, distinct.rows[index + 1]) >=
                                            left / static_cast<double>(bins_left));
    if (!ends) continue;
    const double value = distinct.values[index];
    const double middle = is_label || is_last ? value : value / 2 + distinct.values[index + 1] / 2;
    splits.push_back(
        {is_last || middle < distinct.values[index + 1] ? middle : value, feature, is_label});
    left -= held, held = 0;
  }
  first_bins.push_back(splits.size());
  std::vector<std::uint16_t>& column = columns.emplace_back();
  for (const std::uint32_t index : distinct.of_row) column.push_back(bin_of[index]);
}

Boosted boost(const BinnedFeatures& features, std::span<const double> weights,
              const MakeLoss& make_loss, const kernels::Kernels& kernels, Worker worker) {
  const std::size_t rows = weights.size();
  const auto parts = static_cast<std::size_t>(tune("PARTS", 5));
  Boosted result;
  if (features.columns.empty() || rows < 10 * parts) return result;
  Random random(0);
  const std::vector<std::uint32_t> order = random_order(rows, random);
  std::vector<Fold> folds(
      std::clamp<std::size_t>(static_cast<std::size_t>(tune("HELD", 6000)) / rows, 1, parts));
  double held_weight = 0;
  for (std::size_t index = 0; index < folds.size(); ++index) {
    std::vector<float> kept(weights.begin(), weights.end());
    for (std::size_t row = 0; row < rows; ++row) {
      if (order[row] % parts != index) continue;
      folds[index].held_out.push_back(row);
      held_weight += weights[row];
      kept[row] = 0;
    }
    folds[index].loss = make_loss(std::move(kept));
  }
  const auto validate = [&] {
    std::vector<double> terms;
    for (const Fold& fold : folds) {
      for (const std::size_t row : fold.held_out) {
        terms.push_back(weights[row] * fold.loss->log_likelihood(row));
      }
    }
    return terms;
  };

  TreeGrower grower(features, *kernels.boosting);
  const std::vector<double> start = validate();
  double best = 0, variance = 0;
  std::size_t count = 0;
  const auto max_trees = static_cast<std::size_t>(tune("TREES", 100));
  const auto patience = static_cast<std::size_t>(tune("PATIENCE", 4));
  const double least = tune("STEP", 2e-4) * held_weight;
  for (std::size_t round = 1; round <= std::min(max_trees, count + patience + count / 4); ++round) {
    worker.checkpoint();
    for (Fold& fold : folds) grower.grow(*fold.loss, fold.trees, random);
    std::vector<double> gains = validate();
    std::ranges::transform(gains, start, gains.begin(), std::minus());
    const double gain = std::accumulate(gains.begin(), gains.end(), 0.0);
    if (gain <= best + least * static_cast<double>(round - count)) continue;
    best = gain, count = round;
    variance = math::dot(gains, gains) - gain * gain / static_cast<double>(gains.size());
  }
  const double error = std::sqrt(std::max(variance, 0.0));
  if (best <= tune("MINGAIN", 1) * error) return result;
  result.gain = std::max(0.0, best - 2 * error) / held_weight *
                std::accumulate(weights.begin(), weights.end(), 0.0);
  result.trees.outputs = folds[0].loss->outputs;
  if (tune("REFIT", 1) > 0) {
    const auto loss = make_loss({weights.begin(), weights.end()});
    for (std::size_t round = 0; round < count; ++round) grower.grow(*loss, result.trees, random);
    return result;
  }
  for (const Fold& fold : folds)
    append(fold.trees, count, 1.0f / static_cast<float>(folds.size()), result.trees);
  return result;
}

}  // namespace pgmkit::learn::nodes
