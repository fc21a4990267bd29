#include "learn/markov/fit.hpp"

#include <algorithm>
#include <numeric>

#include "learn/markov/projected_lbfgs.hpp"

namespace pgmkit::learn::markov {
namespace {

constexpr std::size_t kPassesToFirstSurvey = 8;  // a rule of thumb

// The features of one target, or all of them if they have none.
struct Part {
  Node target;
  std::vector<std::uint32_t> features;
  ProjectedLbfgs optimiser;

  Vector own(std::span<const double> by_feature) const {
    Vector values(features.size());
    std::ranges::transform(features, values.begin(), [&](auto index) { return by_feature[index]; });
    return values;
  }
};

// The optimisers see each intercept as it would be if all contexts were centred. Intercepts have no
// L1 penalty, so that change of variables leaves the penalty as it is.
class Fitter {
 public:
  Fitter(PseudoLikelihood& objective, const FitOptions& options, Node variables)
      : objective_(objective), options_(options), wanted_(variables, true) {
    const bool is_joint = options.targets.empty();
    std::vector<std::vector<std::uint32_t>> members(is_joint ? 1 : variables);
    for (std::uint32_t index = 0; index < options.l1.size(); ++index) {
      members[is_joint ? 0 : options.targets[index]].push_back(index);
    }
    for (Node target = 0; target < members.size(); ++target) {
      Part part{is_joint ? kNoNode : target, std::move(members[target]), {{}, 0}};
      part.optimiser = ProjectedLbfgs(part.own(options.l1), options.tolerance);
      parts_.push_back(std::move(part));
    }
  }

  // After a survey at these weights.
  void restart_at(std::span<const double> weights) {
    Vector centred(weights.begin(), weights.end()), hessian_diagonal = objective_.hessian_diagonal;
    for (const Coupling& coupling : objective_.couplings) {
      centred[coupling.intercept] += coupling.mean * weights[coupling.feature];
    }
    std::ranges::transform(hessian_diagonal, options_.l2, hessian_diagonal.begin(), std::plus());
    const Vector gradient = centred_gradient(weights);
    for (Part& part : parts_) {
      part.optimiser.restart_at(part.own(centred), value(part, weights), part.own(gradient),
                                part.own(hessian_diagonal));
    }
  }

  bool is_done() const {
    return std::ranges::all_of(parts_, [](const Part& part) { return part.optimiser.is_done(); });
  }

  // Leaves the best so far in `weights`.
  void step(std::span<double> weights, Worker worker) {
    Vector trial(weights.size());
    collect(&ProjectedLbfgs::trial, trial);
    for (const Part& part : parts_) {
      if (part.target != kNoNode) wanted_[part.target] = !part.optimiser.is_done();
    }
    objective_.evaluate(trial, wanted_, worker);
    const Vector gradient = centred_gradient(trial);
    worker.for_each(parts_.size(), [&](std::size_t index, Worker) {
      Part& part = parts_[index];
      if (!part.optimiser.is_done()) part.optimiser.update(value(part, trial), part.own(gradient));
    });
    collect(&ProjectedLbfgs::best, weights);
  }

 private:
  void collect(const Vector& (ProjectedLbfgs::*point)() const, std::span<double> weights) const {
    for (const Part& part : parts_) {
      const Vector& values = (part.optimiser.*point)();
      for (std::size_t index = 0; index < values.size(); ++index) {
        weights[part.features[index]] = values[index];
      }
    }
    for (const Coupling& coupling : objective_.couplings) {
      weights[coupling.intercept] -= coupling.mean * weights[coupling.feature];
    }
  }

  double value(const Part& part, std::span<const double> weights) const {
    const Vector& losses = objective_.losses;
    double ridge = 0;
    for (const std::uint32_t index : part.features) {
      ridge += options_.l2[index] * weights[index] * weights[index];
    }
    return ridge / 2 + (part.target == kNoNode ? std::accumulate(losses.begin(), losses.end(), 0.0)
                                               : losses[part.target]);
  }

  Vector centred_gradient(std::span<const double> weights) const {
    Vector gradient = objective_.gradient;
    for (std::size_t index = 0; index < gradient.size(); ++index) {
      gradient[index] += options_.l2[index] * weights[index];
    }
    for (const Coupling& coupling : objective_.couplings) {
      gradient[coupling.feature] -= coupling.mean * gradient[coupling.intercept];
    }
    return gradient;
  }

  PseudoLikelihood& objective_;
  const FitOptions& options_;
  std::vector<bool> wanted_;
  std::vector<Part> parts_;
};

}  // namespace

Fit fit(const Sample& sample, const Features& features, const FitOptions& options,
        std::span<double> weights, std::span<float> probabilities, Worker worker) {
  std::vector<bool> is_smooth;
  for (const double l1 : options.l1) is_smooth.push_back(l1 == 0);
  PseudoLikelihood objective(sample, features, options.targets, is_smooth, options.max_bytes,
                             worker);
  Fitter fitter(objective, options, sample.rows.variable_count());
  std::size_t passes = 0;
  // Second derivatives change most at first, so each survey waits twice as long as the last.
  for (std::size_t wait = kPassesToFirstSurvey; passes < options.max_passes && !fitter.is_done();
       wait *= 2) {
    objective.survey(weights, {}, worker);
    fitter.restart_at(weights);
    const std::size_t end = std::min(passes + wait, options.max_passes);
    for (; passes < end && !fitter.is_done(); ++passes) fitter.step(weights, worker);
  }
  objective.survey(weights, probabilities, worker);
  return {std::accumulate(objective.losses.begin(), objective.losses.end(), 0.0),
          std::move(objective.gradient), std::move(objective.hessian_diagonal)};
}

}  // namespace pgmkit::learn::markov
