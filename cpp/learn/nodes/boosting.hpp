// Newton boosting (Friedman 2001; Chen & Guestrin 2016) of oblivious trees with several outputs.
// Cross-validation decides how many trees there are, and usually finds that none is needed.
#pragma once

#include <functional>
#include <memory>

#include "base/run.hpp"
#include "kernels/kernels.hpp"
#include "learn/nodes/sample.hpp"
#include "model/oblivious_trees.hpp"

namespace pgmkit::learn::nodes {

// The features, each cut into bins, with a split for each bin.
struct BinnedFeatures {
  explicit BinnedFeatures(std::size_t row_count) : rows(row_count) {}
  // Its number is that of the calls before. A label with very many states is passed over.
  void add(const Variable& variable, const Distinct& distinct);

  std::size_t rows, added = 0;
  std::vector<kernels::TreeSplit> splits;
  std::vector<std::size_t> first_bins{0};           // by usable feature, and one more
  std::vector<std::vector<std::uint16_t>> columns;  // each row's bin, numbered through all
};

// The fit so far, in every row.
class Loss {
 public:
  virtual ~Loss() = default;

  // Adds the leaves' values, by leaf and output, to the fit, and renews `derivatives`.
  virtual void add(std::span<const std::uint8_t> leaves, std::span<const float> values) = 0;
  // Up to a constant.
  virtual double log_likelihood(std::size_t row) const = 0;

  std::size_t outputs = 2;
  std::vector<float> derivatives;  // by row and output, a gradient and a Hessian
  std::vector<float> ridges;       // by output
  std::vector<float> max_steps;    // by output
  float step_share = 1;            // below 1 where the outputs' steps overlap
};

// A loss whose rows have these weights.
using MakeLoss = std::function<std::unique_ptr<Loss>(std::vector<float> weights)>;

struct Boosted {
  model::ObliviousTrees trees;
  double gain = 0;  // in the log-likelihood of as many new rows, less two standard errors
};

Boosted boost(const BinnedFeatures& features, std::span<const double> weights,
              const MakeLoss& make_loss, const kernels::Kernels& kernels, Worker worker);

}  // namespace pgmkit::learn::nodes
