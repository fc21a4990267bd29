// A block of joint draws of one piece of a network, whatever kinds of node it has.
#pragma once

#include "inference/approximate/relevance.hpp"
#include "model/network.hpp"

namespace pgmkit::inference::approximate {

// A piece, with columns of its own: its unknown variables, and then the known ones that it reads.
struct ParticlePlan {
  ParticlePlan(const model::Network& network, const States& all_states, const Piece& piece,
               const Question& question);

  struct Term {
    const model::Conditional* distribution;
    count::Axes family;
    std::vector<double> log_likelihoods;  // of its soft evidence, if it has any
  };

  bool is_drawn(const Term& term) const { return term.family.back() < variables.size(); }

  NodeSet variables;
  States states;               // by column
  std::vector<bool> is_count;  // by column
  std::vector<double> known;   // of the later columns
  std::vector<Term> terms;     // as the piece's nodes
  std::size_t core_terms;
  std::uint32_t group;
  // The chance that a categorical variable of the core is drawn uniformly, not from its own
  // distribution. Otherwise a rare state that explains the evidence might never be tried.
  double defence = 0;
};

class Particles {
 public:
  // There are at most kBlockRows. The blueprint must outlive them.
  Particles(const ParticlePlan& particle_plan, std::size_t count, Random random);
  Particles(const Particles&) = delete;

  // Draws the core from its parents, as likelihood weighting does, and returns the log weights.
  std::vector<double> draw_core();
  // The same, but the evidence is brought in by degrees, with Metropolis moves between them
  // (Neal 2001). Each step spreads the log weights by about `pace`.
  std::vector<double> anneal_core(double pace, Worker worker);
  // After annealing, goes on cooling until each particle rests at a peak of the density.
  void freeze(Worker worker);
  void draw_barren();
  // Gives each particle another configuration of the variables, which are all categorical.
  void enumerate();

  // The log-probability or log-density of each particle, under every term.
  std::vector<double> log_densities() const;
  // Of a term's node in the first particle, given its parents.
  std::optional<model::Moments> moments(const ParticlePlan::Term& term) const {
    return term.distribution->moments(rows_, term.family, 0);
  }
  double get(std::size_t column, std::size_t particle) const {
    return table_.get(column, particle);
  }

 private:
  using Term = ParticlePlan::Term;
  // A term's logs under the distribution that draws start from, and under the one wanted.
  struct Logs {
    std::vector<double> start, end;
  };

  void draw(const Term& term);
  void add_logs(const Term& term, std::vector<double>& totals) const;
  void evaluate(const Term& term, Logs& logs) const;
  void sweep(double coldness);
  void move(std::span<const std::size_t> columns, double coldness);
  void propose(std::span<const std::size_t> columns, const std::vector<double>& before,
               double coldness);

  const ParticlePlan& particle_plan_;
  const std::size_t count_;
  Random random_;
  std::vector<std::vector<std::byte>> storage_;
  std::vector<std::uint32_t> groups_;
  Table table_;
  model::Rows rows_;
  std::vector<Logs> logs_;                          // of the core's terms, while annealing
  std::vector<std::vector<std::size_t>> touching_;  // the core's terms that have each variable
};

}  // namespace pgmkit::inference::approximate
