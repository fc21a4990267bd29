// The negative pseudo-log-likelihood (Besag 1975) of a sample, and its derivatives by the weights.
#pragma once

#include "learn/markov/aligned.hpp"
#include "learn/markov/design.hpp"

namespace pgmkit::learn::markov {

using Vector = std::vector<double>;

// A weight's context has this mean, as far as the weight of one state alone is concerned. Moving
// that intercept by -mean for each unit of the weight keeps the two nearly independent.
struct Coupling {
  std::uint32_t feature, intercept;
  double mean;
};

// Sums within a few thousand rows are in single precision. The threads do not change them.
class PseudoLikelihood {
 public:
  // `targets` is as for compile(). Only features with `may_be_intercept` serve as intercepts.
  PseudoLikelihood(const Sample& sample, const Features& features, NodeSpan targets,
                   const std::vector<bool>& may_be_intercept, double max_bytes, Worker worker);

  // Sets the losses and the gradient, which are of use only for the `wanted` variables.
  void evaluate(std::span<const double> weights, const std::vector<bool>& wanted, Worker worker);

  // Sets all four results. Unless it is empty, `probabilities` gets those of each row's slots.
  void survey(std::span<const double> weights, std::span<float> probabilities, Worker worker);

  Vector losses;  // by variable
  Vector gradient;
  std::vector<Coupling> couplings;
  Vector hessian_diagonal;  // along each weight, as its intercepts follow it

 private:
  // One panel over a run of blocks.
  struct Task {
    std::size_t panel, first_block, end_block;
    Vector losses;                            // by the panel's variables
    std::vector<float> residuals, variances;  // by the panel's terms
    Vector slot_variances;
  };
  struct Scratch {
    Groups tiles, values, residuals, variances, by_lane;
    std::vector<Lists> lists;  // by layer, unless the design keeps them
    Lists unfinished_lists;
  };

  void sweep(std::span<const double> weights, const std::vector<bool>& wanted, bool surveys,
             std::span<float> probabilities, Worker worker);
  void run(Task& task, bool surveys, std::span<float> probabilities, Scratch& scratch) const;
  const Lists* lists_of(const PanelDesign& design, std::size_t block, Scratch& scratch) const;
  void weigh_variances(Task& task, std::size_t block, std::span<float> probabilities,
                       Scratch& scratch) const;

  const Sample& sample_;
  std::vector<PanelDesign> designs_;
  std::vector<Groups> tables_;           // by panel
  std::vector<const Term*> intercepts_;  // by slot
  std::vector<Task> tasks_;
  std::vector<Scratch> scratch_;
};

}  // namespace pgmkit::learn::markov
