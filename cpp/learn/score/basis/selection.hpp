// The regression of one child on its parents' terms, with its form chosen by forward selection.
#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "learn/score/basis/factor.hpp"

namespace pgmkit::learn::score::basis {

// In nats.
struct Penalty {
  double per_block;  // ln(rows) / 2, or a multiple of it
  double per_arc;    // the prior on structure charges it, so it only sets how rare a false arc is

  static Penalty of(double rows, double multiple, double per_arc);

  // For `terms` coefficients. Half a chi-square exceeds it with a probability of about
  // exp(-per_block - beyond) (Birgé & Massart 2007).
  double block(double terms, double beyond = 0) const;
};

struct Question {
  const Moments& moments;
  Penalty penalty;
  const Response& response;
  bool is_raw;                                       // whether to use the raw values of the parents
  NodeSpan parents;                                  // sorted
  std::span<const Interaction* const> interactions;  // among them
};

class Selection {
 public:
  explicit Selection(const Basis& basis) : basis_(basis), place_of_(basis.size()) {}

  // The gain in log-likelihood over the child without parents, less the penalties.
  double select(const Question& question);

  // Of the last selection. The response's terms are in the first places.
  const Factor& factor() const { return factor_; }

  Work take_work();

 private:
  struct Offer {
    const Block* block;
    double net_gain;
  };

  void lay_out(const Question& question);
  const Block& lead_of(const Question& question, Node parent) const;
  double add_leads(const Question& question);
  double gain_of(const Question& question, const Factor& factor) const;
  double cost_of(const Question& question, const Block& block, std::size_t kept,
                 double beyond) const;
  double net_gain(const Question& question, const Block& block);

  const Basis& basis_;
  std::vector<std::size_t> place_of_, places_;
  Factor factor_, trial_;
  std::vector<Offer> offers_;
  double gain_ = 0;
};

}  // namespace pgmkit::learn::score::basis
