// A multinomial logit whose predictors are additive splines plus boosted trees.
#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "model/elementwise.hpp"
#include "model/predictor.hpp"
#include "model/semiparametric.hpp"

namespace pgmkit::model {
namespace {

// The classes' probabilities in at most kTreeRows rows.
struct ClassRows {
  DistinctParents parents;
  std::vector<double> probabilities;  // by configuration and class; logits on the way
  std::vector<float> sums;

  void evaluate(const Semiparametric& parts, const kernels::Kernels& kernels, const Rows& rows,
                const count::Axes& family, count::RowBlock block) {
    const std::size_t classes = parts.predictor.intercepts.size(), outputs = parts.tilt.outputs;
    parents.read(rows, family, block);
    probabilities.resize(parents.size() * classes);
    double scales[kernels::kTreeRows];
    parts.predictor.evaluate(parents, probabilities.data(), scales);
    parts.tilt.sum(kernels, parents.for_trees(), sums);
    for (std::size_t row = 0; row < parents.size(); ++row) {
      double* const own = &probabilities[row * classes];
      double largest = -kUnbounded;
      for (std::size_t at = 0; at < classes; ++at) {
        largest = std::max(largest, own[at] += sums[row * outputs + at]);
      }
      const double attenuation = 1 / scales[row];
      for (std::size_t at = 0; at < classes; ++at) own[at] = (own[at] - largest) * attenuation;
    }
    exponentiate(kernels, probabilities);
    const double floor = parts.error_share / static_cast<double>(classes);
    for (std::size_t row = 0; row < parents.size(); ++row) {
      const std::span<double> own(&probabilities[row * classes], classes);
      const double scale = (1 - parts.error_share) / std::accumulate(own.begin(), own.end(), 0.0);
      for (double& weight : own) weight = weight * scale + floor;
    }
  }
};

class BoostedSoftmaxNode final : public Conditional {
 public:
  BoostedSoftmaxNode(Semiparametric parts, const kernels::Kernels& kernels)
      : parts_(std::move(parts)), classes_(parts_.predictor.intercepts.size()), kernels_(kernels) {
    parts_.predictor.check();
    parts_.tilt.check(parts_.predictor.effects.size());
    bool is_valid = parts_.error_share >= 0 && parts_.error_share < 1 &&
                    classes_ <= parts_.tilt.outputs && parts_.states > 0 &&
                    parts_.state_classes.size() == parts_.states &&
                    parts_.state_shares.size() == parts_.states;
    std::vector<double> shares(classes_);
    for (std::size_t state = 0; is_valid && state < parts_.states; ++state) {
      is_valid = parts_.state_classes[state] < classes_ && parts_.state_shares[state] > 0;
      if (is_valid) shares[parts_.state_classes[state]] += parts_.state_shares[state];
    }
    for (const double sum : shares) is_valid &= std::abs(sum - 1) < 1e-9;
    if (!is_valid) throw std::invalid_argument("the classes do not match the states");
  }

  bool fits(const Rows& rows, const count::Axes& family) const override {
    return parts_.predictor.fits(rows, family) &&
           rows.columns[family.back()].states == parts_.states;
  }

  void draw(const Rows& rows, const count::Axes& family, count::RowBlock block, Random random,
            void* values) const override {
    rows.columns[family.back()].visit([&]<class Code>(const Code*) {
      for_each_row(rows, family, block, [&](std::size_t index, std::size_t row, const auto& found) {
        const double* const weights = &found.probabilities[row * classes_];
        double left = random.uniform();
        std::size_t state = 0;
        for (; state + 1 < parts_.states; ++state) {
          left -= weights[parts_.state_classes[state]] * parts_.state_shares[state];
          if (left < 0) break;
        }
        static_cast<Code*>(values)[block.first + index] = static_cast<Code>(state);
      });
    });
  }

  void add_log_probabilities(const Rows& rows, const count::Axes& family, count::RowBlock block,
                             double* totals) const override {
    rows.columns[family.back()].visit([&](const auto* codes) {
      BlockReals chances;
      for_each_row(rows, family, block, [&](std::size_t index, std::size_t row, const auto& found) {
        const std::size_t state = codes[block.first + index];
        const double of_class = found.probabilities[row * classes_ + parts_.state_classes[state]];
        chances[index] = of_class * parts_.state_shares[state];
      });
      add_logarithms(kernels_, chances.data(), block.size, totals);
    });
  }

 private:
  // Calls use(index in the block, configuration of `found`, found) for each row in order.
  template <class Use>
  void for_each_row(const Rows& rows, const count::Axes& family, count::RowBlock block,
                    Use use) const {
    thread_local ClassRows scratch;
    ClassRows& found = scratch;
    for_each_tree_block(block, [&](std::size_t first, count::RowBlock part) {
      found.evaluate(parts_, kernels_, rows, family, part);
      for (std::size_t row = 0; row < part.size; ++row)
        use(first + row, found.parents.of(row), found);
    });
  }

  const Semiparametric parts_;
  const std::size_t classes_;
  const kernels::Kernels& kernels_;
};

}  // namespace

std::shared_ptr<Conditional> make_boosted_softmax_node(Semiparametric parts,
                                                       const kernels::Kernels& kernels) {
  return std::make_shared<BoostedSoftmaxNode>(std::move(parts), kernels);
}

}  // namespace pgmkit::model
