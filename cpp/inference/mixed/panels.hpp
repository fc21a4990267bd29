// Adaptive Simpson's rule over one unknown number, for each assignment of the other variables.
//
// The integral runs over the number's normal score given its parents, so that the prior is always
// standard normal. A point mass covers an interval of scores, and is summed exactly.
#pragma once

#include <array>

#include "inference/mixed/particles.hpp"

namespace pgmkit::inference::mixed {

struct Abscissa {
  std::size_t assignment;
  double score, value = 0;
  double log_likelihood = 0;      // of every term but the number's own
  double below = 0, through = 0;  // the scores that its point mass covers, or else its own
  std::size_t number = 0;         // in the order of evaluation

  double log_height() const;  // of the integrand
};

struct Panel {
  std::array<Abscissa, 3> at;  // its ends and its middle, in order

  double width() const { return at[2].score - at[0].score; }
};

class Panels {
 public:
  // The plan has one unknown number, whose term is `own`. It takes more points for more `samples`.
  Panels(const ParticlePlan& plan, const Term& own, std::size_t samples, Worker worker);

  Outcome outcome = Outcome::sound;
  std::vector<Panel> panels;  // in order of assignment and score
  std::vector<Abscissa> masses;
  Reals log_masses;  // their weights

 private:
  std::vector<std::vector<Abscissa>> lay_edges(std::size_t count);
  void extend_tails(std::vector<std::vector<Abscissa>>& edges);
  void evaluate(std::span<Abscissa* const> points);
  void drop_smooth_children(const std::vector<std::vector<Abscissa>>& edges);
  bool passes_child(const Abscissa& left, const Abscissa& right) const;
  void add_mass(const Abscissa& point);
  void add_panel(Abscissa left, Abscissa right);
  void evaluate_middles();
  // The error of each panel, as a share of the whole integral. Empty if that is zero so far.
  Reals find_errors() const;

  // An observed number, and its distribution function at its value for each point. Where that
  // leaps, the value's density has a peak, even if the points all lie on a flat and heavy tail.
  struct Child {
    const Term* term;
    Reals levels;
  };

  const ParticlePlan& plan_;
  const Term& own_;
  Worker worker_;
  Particles particles_;
  std::vector<Child> children_;
  std::size_t evaluated_ = 0;
  std::vector<Range> limits_;       // of the scores, for each assignment
  std::vector<std::size_t> fresh_;  // the panels whose middles are yet to be evaluated
};

}  // namespace pgmkit::inference::mixed
