// The approximate engines for a factor graph, whether directed or not.
#pragma once

#include "inference/approximate/model.hpp"
#include "model/factor_graph.hpp"

namespace pgmkit::inference::approximate {

enum class Method { likelihood_weighting, gibbs, metropolis, loopy, mean_field };

class TableModel final : public Model {
 public:
  // The graph must outlive this. `max_bytes` bounds the tables that guide one part's draws,
  // but for the smallest, which are about the size of the factors.
  TableModel(const model::FactorGraph& graph, Method method, double max_bytes)
      : graph_(graph), method_(method), max_bytes_(max_bytes) {}

  const States& states() const override { return graph_.states; }
  Split split(const Question& question, const Interest& interest, Worker worker) const override;

 private:
  const model::FactorGraph& graph_;
  Method method_;
  double max_bytes_;
};

}  // namespace pgmkit::inference::approximate
