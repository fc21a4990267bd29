#include "local/regression/products.hpp"

#include <algorithm>

namespace pgmkit::local::regression {

math::Matrix Products::among(NodeSpan variables, Node child, Effort& effort) {
  const Node weighting = design_[child].own_weights.empty() ? kNoNode : child;
  std::vector<std::size_t> starts{0};
  for (const Node node : variables) starts.push_back(starts.back() + design_[node].terms.size());
  math::Matrix products(starts.back());
  for (std::size_t later = 0; later < variables.size(); ++later) {
    for (std::size_t earlier = 0; earlier <= later; ++earlier) {
      const bool in_order = variables[earlier] < variables[later];
      const std::size_t first = in_order ? earlier : later, second = in_order ? later : earlier;
      const auto pair = pairs_.get({weighting, variables[first], variables[second]}, [&] {
        effort.checkpoint();  // not counted, as it depends on which fit came first
        return compute(variables[first], variables[second], design_.weights(child));
      });
      auto sum = pair->sums.begin();
      for (std::size_t row = starts[first]; row < starts[first + 1]; ++row) {
        for (std::size_t column = starts[second]; column < starts[second + 1]; ++column) {
          products.set_both(row, column, *sum++);
        }
      }
    }
  }
  return products;
}

Products::Pair Products::compute(Node first, Node second, const double* weights) const {
  const Design::Variable &one = design_[first], &other = design_[second];
  const bool one_is_number = one.link != kernels::Link::logit,
             other_is_number = other.link != kernels::Link::logit;
  math::Vector sums(one.terms.size() * other.terms.size());
  if (one_is_number && other_is_number) {
    for (std::size_t row = 0; row < design_.rows(); row += kernels::kRegressionRows) {
      const double* others = &other.values[row];
      design_.kernels().add_products(weights + row, &one.values[row], &others, 1,
                                     std::min(kernels::kRegressionRows, design_.rows() - row),
                                     sums.data());
    }
    return {sums};
  }
  // A row has at most one term of each variable that is not zero.
  for (std::size_t row = 0; row < design_.rows(); ++row) {
    const std::size_t down = one_is_number ? 1 : one.codes[row];
    const std::size_t across = other_is_number ? 1 : other.codes[row];
    if (down == 0 || across == 0) continue;
    sums[(down - 1) * other.terms.size() + across - 1] += weights[row] *
                                                          (one_is_number ? one.values[row] : 1) *
                                                          (other_is_number ? other.values[row] : 1);
  }
  return {sums};
}

}  // namespace pgmkit::local::regression
