// Regressions whose form follows the data: additive splines, corrected by boosted trees.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>

#include "kernels/kernels.hpp"
#include "model/additive_predictor.hpp"
#include "model/oblivious_trees.hpp"
#include "model/transformation.hpp"

namespace pgmkit::model {

// With a transformation h, h(Y) = location + scale * a logistic variate. The probabilities of the
// classes into which `class_edges` cut h(Y) are then tilted by exp(tilt trees), which lets the
// distribution take any shape. Without one, the predictor and those trees give a softmax.
struct Semiparametric {
  // Trees change the logarithm of the scale by at most this, so that no likelihood is infinite.
  static constexpr double kMaxLogScale = 5;
  static double inverse_scale(double log_scale) {
    return std::exp(-std::clamp(log_scale, -kMaxLogScale, kMaxLogScale));
  }

  AdditivePredictor predictor;
  std::uint32_t states = 0;  // zero for a number; ordered states count as 0, 1, 2, ...

  // The chance of a gross error: a value that is drawn with no regard to the parents.
  double error_share = 0;

  std::optional<Transformation> transformation;
  ObliviousTrees location_scale, tilt;
  std::vector<double> class_edges;

  // For a softmax: each state's class, and its share of that. Only rare states share one.
  std::vector<std::uint32_t> state_classes;
  std::vector<double> state_shares;
};

// Throws std::invalid_argument unless the parts agree.
std::shared_ptr<Conditional> make_transformation_node(Semiparametric parts,
                                                      const kernels::Kernels& kernels);
std::shared_ptr<Conditional> make_boosted_softmax_node(Semiparametric parts,
                                                       const kernels::Kernels& kernels);

// Calls use(first, part) for each part of the block that trees take at once.
template <class Use>
void for_each_tree_block(count::RowBlock block, Use use) {
  for (std::size_t first = 0; first < block.size; first += kernels::kTreeRows) {
    use(first,
        count::RowBlock{block.first + first, std::min(kernels::kTreeRows, block.size - first)});
  }
}

}  // namespace pgmkit::model
