// Sampling given evidence in a Bayesian network with any kinds of node.
#pragma once

#include "inference/approximate/model.hpp"
#include "model/network.hpp"

namespace pgmkit::inference::approximate {

class NetworkModel final : public Model {
 public:
  struct Options {
    bool always_moves;  // whether to anneal even where plain likelihood weighting does well
    bool may_be_exact;  // for a few categorical variables, or a number whose parents are known
  };

  // The network must outlive this. Throws std::invalid_argument if the states are not its own.
  NetworkModel(const model::Network& network, States states, Options options);

  const States& states() const override { return states_; }
  Split split(const Question& question, const Interest& interest, Worker worker) const override;

 private:
  const model::Network& network_;
  States states_;
  Options options_;
  std::vector<NodeSet> families_;
};

}  // namespace pgmkit::inference::approximate
