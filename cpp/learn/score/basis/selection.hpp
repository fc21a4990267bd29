// The regression of one child on its parents' terms, with its form chosen by forward selection.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "learn/score/basis/factor.hpp"
#include "learn/score/basis/penalty.hpp"

namespace pgmkit::learn::score::basis {

struct Question {
  const Moments& moments;
  Penalty penalty;
  const Response& response;
  NodeSpan parents;                                  // sorted
  std::span<const Interaction* const> interactions;  // among them
  bool has_hurdle = true;                            // if the table is nearly linear
};

// What a block costs more because it and the response have heavy tails.
double coincidence_cost(const Basis& basis, const Response& response, Penalty penalty,
                        const Block& block, double beyond);

class Selection {
 public:
  explicit Selection(const Basis& basis) : basis_(basis), place_of_(basis.size()) {}

  // The gain in log-likelihood over the child without parents, less the penalties.
  double select(const Question& question);

  // Of the last selection. The response's terms are in the first places.
  const Factor& factor() const { return factor_; }
  double gain() const { return gain_; }  // before the penalties

  Work take_work();

 private:
  // The covariances of some terms with each other and then with the response's, given the first
  // `rank` pivots. They are a row for each term, of which only the upper triangle is kept.
  struct Partial {
    const Terms* terms;
    std::size_t start, rank;  // in `partials_`
  };
  struct Offer {
    const Block* block;
    Partial partial;
    double hurdle, coincidence, net_gain;
  };

  void lay_out(const Question& question);
  double add_leads(const Question& question);
  Partial new_partial(const Terms& terms, std::size_t width);
  void copy_partial(Partial& partial, std::size_t width, std::vector<double>& copy);
  double gain_of(const Question& question);
  void renew_gain(const Question& question);
  double net_gain(const Question& question, Offer& offer);

  const Basis& basis_;
  std::vector<std::size_t> place_of_, places_;
  std::vector<double> partials_, of_block_, of_response_;
  Factor factor_;
  Partial response_{};
  std::vector<Offer> offers_;
  double gain_ = 0;
};

}  // namespace pgmkit::learn::score::basis
