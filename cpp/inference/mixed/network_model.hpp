// Inference in a Bayesian network with any kinds of node. Evidence splits it into independent
// pieces, and each gets an exact method if one applies and is affordable, or else a sampler.
#pragma once

#include "inference/mixed/particles.hpp"

namespace pgmkit::inference::mixed {

class NetworkModel final : public approximate::Model {
 public:
  struct Options {
    bool always_moves;  // whether to anneal even where plain likelihood weighting does well
    bool may_be_exact;  // and otherwise, whether to stratify the draws
  };

  // The network must outlive this. Throws std::invalid_argument if the states are not its own.
  // `has_zeros` marks the nodes that could make evidence impossible.
  NetworkModel(const model::Network& network, States states, std::vector<bool> has_zeros,
               Options options);

  const States& states() const override { return states_; }
  approximate::Split split(const approximate::Question& question,
                           const approximate::Interest& interest, Worker worker) const override;

 private:
  // `columns` is scratch space, with kNoNode for each variable.
  ParticlePlan plan_for(approximate::Piece piece, const approximate::Question& question,
                        NodeSet& columns) const;
  std::unique_ptr<Part> part_for(ParticlePlan plan, const approximate::Interest& interest) const;

  const model::Network& network_;
  States states_;
  std::vector<bool> has_zeros_;
  Options options_;
  std::vector<NodeSet> families_;
  std::vector<const model::NormalNode*> normals_;  // null for the other kinds
};

}  // namespace pgmkit::inference::mixed
