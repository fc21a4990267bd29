// Particles under a distribution that can change by degrees, and Metropolis moves that keep it.
#pragma once

#include "inference/mixed/adaptation.hpp"

namespace pgmkit::inference::mixed {

// The distribution is a product over the core's terms that are `active`. Each has two forms: one
// that is easy to draw from, and the one wanted. A term's log is a weighted mean of theirs.
class Population {
 public:
  // The plan must outlive it.
  Population(const ParticlePlan& plan, std::size_t count, Random random);

  struct Logs {
    Reals start, end;  // empty until they are needed
  };

  // In the form to start from, evidence counts for nothing, unless a number has a finite `slack`:
  // then it is only known to be that near to its value or range, and at zero it counts in full.
  struct Stage {
    bool is_active = false;
    double slack = std::numeric_limits<double>::infinity();
  };

  const Stage& stage(std::size_t term) const { return stages_[term]; }
  void set_slack(std::size_t term, double slack, Reals logs);
  // The weight of the wanted forms. Above one, particles gather at the peaks of the density.
  void set_coldness(double coldness) { coldness_ = coldness; }
  // Draws an unknown variable from its starting form, if the term has one.
  void activate(std::size_t term);
  // Draws the core as likelihood weighting does, each number within its range. Returns log weights.
  // `drawn` is filled as in a Pilot, if it is given.
  Reals draw_core(const Adaptation& adaptation, std::vector<Reals>* drawn = nullptr);
  void draw_barren();

  const Logs& logs(std::size_t term);
  // The evidence on a term's number, at this slack.
  Reals logs_with_slack(std::size_t term, double slack);
  // The log-probability or log-density of each particle, under every term.
  Reals log_densities() const;

  // Raises the starting form of any state that these weights would all but lose, and the weights
  // with it (umbrella sampling). A minor explanation of the evidence then keeps enough particles.
  void lift_rare_states(Reals& log_weights);
  // Replaces the particles by copies in proportion to their weights, of which some must be
  // positive.
  void resample(const Reals& log_weights);
  void sweep();
  // Tells the moves that a number's distribution has become narrower by about this factor.
  void narrow(std::size_t column, double factor) { finest_[column] *= factor; }

  Particles particles;

 private:
  Reals stratified_levels();
  void draw_number(const Term& term) {
    particles.place_at_levels(term, stratified_levels().data());
  }
  // These return the log weights of the draws, or nothing if those are all zero.
  Reals draw_in_range(const Term& term);
  Reals draw_state(std::size_t term, bool is_weighed);
  Reals draw_fitted_state(std::size_t term, const FittedComponent& fitted);
  Logs evaluate(std::size_t term);
  Range allowed(std::size_t term) const;

  Reals scores_of(const Term& term);
  void move_number(std::size_t term);
  void move_state(std::size_t term);
  void move_together(const std::vector<std::size_t>& numbers,
                     const std::vector<std::size_t>& labels);
  // A change to one unknown variable: its new states, or its old and new normal scores.
  struct Offer {
    std::size_t term;
    Reals from, to;
  };
  // The offers are in the order of their terms. Returns the share of particles that accepted.
  double decide(std::span<const Offer> offers);

  const ParticlePlan& plan_;
  Random random_;
  std::vector<Stage> stages_;
  std::vector<Logs> logs_;
  std::vector<Reals> lifts_;  // by term and state, the logs that were added; empty for none
  Reals finest_;  // the shortest step that is worth trying in each number, in normal scores
  double coldness_ = 0;
  std::size_t dimensions_ = 0;  // of the lattice, that have been used
  // The chance that a categorical variable of the core starts uniformly, not from its own
  // distribution. Otherwise a rare state that explains the evidence might never be tried.
  double defence_;
};

}  // namespace pgmkit::inference::mixed
