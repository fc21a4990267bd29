// Closed-form answers for a linear Gaussian network, through the samplers' own queries.
#pragma once

#include "inference/approximate/model.hpp"

namespace pgmkit::inference::approximate {

struct GaussianNode {
  NodeSet parents;                   // these come before the node
  std::vector<double> coefficients;  // the intercept, then a slope for each parent
  double sd, group_sd;
  std::vector<double> group_offsets;
};

class GaussianModel final : public Model {
 public:
  // Throws std::invalid_argument if a node's parents or coefficients are out of place.
  GaussianModel(std::vector<GaussianNode> nodes, Worker worker);

  const States& states() const override { return states_; }
  Split split(const Question& question, const Interest& interest, Worker worker) const override;

 private:
  std::vector<GaussianNode> nodes_;
  States states_;
  std::vector<NodeSet> families_;
  // Of each variable, in one order of elimination. Leaving some out never adds to the fill.
  std::vector<std::size_t> turns_;
};

}  // namespace pgmkit::inference::approximate
