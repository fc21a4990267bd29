#include "learn/nodes/boosting.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <numeric>

#include "base/random.hpp"
#include "math/matrix.hpp"

namespace pgmkit::learn::nodes {
namespace {

// These were tuned for held-out likelihood and time on the benchmark's real tables.
constexpr std::size_t kMaxBins = 64;  // of a number; a label with more states is passed over
constexpr double kMaxDepth = 6, kRowsPerLeaf = 4;
constexpr float kLearningRate = 0.15f;
constexpr std::size_t kMaxTrees = 120, kPatience = 5;
constexpr double kMinGainPerRow = 2e-4;  // for each tree
// Each fold holds out a fifth of the rows. One is enough once the table has so many.
constexpr std::size_t kParts = 5, kRowsForOneFold = 3000, kMinRows = 50;

constexpr std::size_t kMaxLeaves = 1 << static_cast<int>(kMaxDepth);

using Rows = std::span<const std::uint32_t>;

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
    max_depth_ =
        static_cast<std::size_t>(std::clamp(std::log2(rows / kRowsPerLeaf), 1.0, kMaxDepth));
  }

  // Appends a tree to `trees`, and adds it to the loss, in which only the listed rows have weight.
  void grow(Loss& loss, Rows rows, model::ObliviousTrees& trees, Random& random) {
    const std::size_t outputs = trees.outputs = loss.outputs;
    std::ranges::fill(leaves_, 0);
    std::size_t depth = 0;
    double rating = 0;
    std::vector<std::size_t> used;
    while (depth < max_depth_) {
      renew_histograms(loss, rows, depth);
      rate_splits(loss, depth);
      for (const std::size_t bin : used) ratings_[bin] = -1;
      // Each gain is scaled at random, which varies the trees and smooths their sum.
      std::size_t bin = 0;
      double top = std::numeric_limits<double>::lowest();
      for (std::size_t at = 0; at < ratings_.size(); ++at) {
        const double gain = (ratings_[at] - rating) * (1 - random.uniform());
        if (gain > top && ratings_[at] >= 0) top = gain, bin = at;
      }
      // Chance alone gains about 1 for each leaf. Two levels are always tried, for interactions.
      if (depth > 1 && ratings_[bin] - rating <= loss.step_share * static_cast<float>(1 << depth))
        break;
      rating = ratings_[bin];
      used.push_back(bin);
      split(bin, depth++);
      trees.splits.push_back(features_.splits[bin]);
    }
    trees.depths.push_back(static_cast<std::uint8_t>(depth));

    const std::size_t pairs = outputs << depth;
    sums_.assign(2 * pairs, 0);
    zeros_.resize(features_.rows);
    kernels_.add_histograms({rows.data(), rows.size(), 1, outputs, zeros_.data(), leaves_.data(),
                             loss.derivatives.data()},
                            pairs, sums_.data());
    for (std::size_t at = 0; at < pairs; ++at) {
      const float step = sums_[2 * at] / (sums_[2 * at + 1] + loss.ridges[at % outputs]);
      const float most = loss.max_steps[at % outputs];
      trees.leaves.push_back(kLearningRate * loss.step_share * std::clamp(step, -most, most));
    }
    loss.add(leaves_, std::span(trees.leaves).last(pairs));
  }

 private:
  static std::size_t pairs_at(const Loss& loss, std::size_t depth) {
    return std::max(loss.outputs << depth, kernels::kHistogramPadding);
  }

  // After a split, only the smaller half of each leaf is read, and the other follows by
  // subtraction.
  void renew_histograms(const Loss& loss, Rows rows, std::size_t depth) {
    const std::size_t pairs = pairs_at(loss, depth), bins = features_.splits.size();
    std::swap(sums_, sums_before_);
    sums_.assign(2 * pairs * bins, 0);
    if (depth > 0) rows = smaller_halves(rows, std::size_t{1} << (depth - 1));
    kernels_.add_histograms({rows.data(), rows.size(), features_.columns.size(), loss.outputs,
                             bins_.data(), leaves_.data(), loss.derivatives.data()},
                            pairs, sums_.data());
    if (depth == 0) return;
    const std::size_t before = std::size_t{1} << (depth - 1);
    kernels_.subtract_histograms(
        {bins, pairs_at(loss, depth - 1), loss.outputs, sums_before_.data()}, before,
        &is_read_[before], pairs, sums_.data());
  }

  // Of the leaves before the last split. It sets `is_read_`.
  Rows smaller_halves(Rows rows, std::size_t before) {
    constexpr std::size_t kSampledRows =
        1000;  // a wrong choice between similar halves costs little
    std::array<std::size_t, kMaxLeaves> sizes{};
    for (std::size_t at = 0; at < rows.size(); at += rows.size() / kSampledRows + 1) {
      ++sizes[leaves_[rows[at]]];
    }
    for (std::size_t leaf = 0; leaf < before; ++leaf) {
      is_read_[leaf] = sizes[leaf] < sizes[leaf + before];
      is_read_[leaf + before] = !is_read_[leaf];
    }
    listed_.resize(features_.rows);
    std::size_t count = 0;
    for (const std::uint32_t row : rows) {
      listed_[count] = row;
      count += is_read_[leaves_[row]];
    }
    return Rows(listed_).first(count);
  }

  void rate_splits(const Loss& loss, std::size_t depth) {
    const std::size_t pairs = pairs_at(loss, depth);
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
  std::vector<std::uint32_t> listed_;
  std::array<std::uint8_t, kMaxLeaves> is_read_;
  std::vector<float> sums_, sums_before_, ridges_, scratch_, ratings_;
  std::size_t max_depth_;
};

struct Fold {
  std::vector<std::uint32_t> kept, held_out;
  std::unique_ptr<Loss> loss;
};

// Of the held-out rows, each times its weight.
std::vector<double> log_likelihoods(std::span<const Fold> folds, std::span<const double> weights) {
  std::vector<double> terms;
  for (const Fold& fold : folds) {
    for (const std::size_t row : fold.held_out) {
      terms.push_back(weights[row] * fold.loss->log_likelihood(row));
    }
  }
  return terms;
}

}  // namespace

void BinnedFeatures::add(const Variable& variable, const Distinct& distinct) {
  const auto feature = static_cast<std::uint32_t>(added++);
  const bool is_label = variable.scale == Scale::nominal;
  if (distinct.size() < 2 || (is_label && distinct.size() > kMaxBins)) return;
  if (splits.size() + kMaxBins > UINT16_MAX) return;
  std::vector<std::uint16_t> bin_of;
  double left = static_cast<double>(rows), held = 0;
  for (std::size_t index = 0; index < distinct.size(); ++index) {
    bin_of.push_back(static_cast<std::uint16_t>(splits.size()));
    held += distinct.rows[index];
    const std::size_t bins_left = kMaxBins - (splits.size() - first_bins.back());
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
  if (features.columns.empty() || rows < kMinRows) return {};
  Random random(0);
  const std::vector<std::uint32_t> order = random_order(rows, random);
  std::vector<Fold> folds(std::clamp<std::size_t>(kRowsForOneFold / rows, 1, kParts));
  double held_weight = 0;
  for (std::size_t index = 0; index < folds.size(); ++index) {
    std::vector<float> kept(weights.begin(), weights.end());
    for (std::uint32_t row = 0; row < rows; ++row) {
      const bool is_held_out = order[row] % kParts == index;
      (is_held_out ? folds[index].held_out : folds[index].kept).push_back(row);
      if (!is_held_out) continue;
      held_weight += weights[row];
      kept[row] = 0;
    }
    folds[index].loss = make_loss(std::move(kept));
  }

  TreeGrower grower(features, *kernels.boosting);
  const std::vector<double> start = log_likelihoods(folds, weights);
  double best = 0, variance = 0;
  std::size_t count = 0;
  for (std::size_t round = 1; round <= std::min(kMaxTrees, count + kPatience + count / 4);
       ++round) {
    worker.checkpoint();
    model::ObliviousTrees unused;
    for (Fold& fold : folds) grower.grow(*fold.loss, fold.kept, unused, random);
    std::vector<double> gains = log_likelihoods(folds, weights);
    std::ranges::transform(gains, start, gains.begin(), std::minus());
    const double gain = std::accumulate(gains.begin(), gains.end(), 0.0);
    if (!(gain > best + kMinGainPerRow * held_weight * static_cast<double>(round - count)))
      continue;
    best = gain, count = round;
    variance = math::dot(gains, gains) - gain * gain / static_cast<double>(gains.size());
  }
  const double error = std::sqrt(std::max(variance, 0.0));
  if (best <= error) return {};

  Boosted result;
  result.gain = std::max(0.0, best - 2 * error) / held_weight *
                std::accumulate(weights.begin(), weights.end(), 0.0);
  const auto loss = make_loss({weights.begin(), weights.end()});
  std::vector<std::uint32_t> all(rows);
  std::iota(all.begin(), all.end(), 0);
  for (std::size_t round = 0; round < count; ++round) {
    worker.checkpoint();
    grower.grow(*loss, all, result.trees, random);
  }
  return result;
}

}  // namespace pgmkit::learn::nodes
