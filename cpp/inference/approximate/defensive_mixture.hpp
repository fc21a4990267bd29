// The distribution that samplers draw from: one exact proposal, or else a defensive mixture
// of two (Hesterberg 1995).
//
// A proposal centred on loopy beliefs is usually the closer by far, but it can settle on one of
// several modes. A defensive one covers them all, and either corrects that or shows up in the
// weights.
#pragma once

#include <optional>

#include "inference/approximate/proposal.hpp"

namespace pgmkit::inference::approximate {

// The calls are those of a Proposal.
class DefensiveMixture {
 public:
  DefensiveMixture(const Component& component, const NodeSet& order, double max_cells)
      : component_(component),
        order_(order),
        max_cells_(max_cells),
        defensive_(component, order, max_cells, false) {}

  bool is_exact() const { return defensive_.is_exact(); }
  double bytes() const { return defensive_.bytes() * (is_exact() ? 1 : 2); }
  double work() const { return defensive_.work() * (is_exact() ? 1 : 2); }

  // `recentred` is made if it is empty and needed. It must outlive this.
  void fill(bool maximise, std::optional<Component>& recentred, Worker worker);
  double log_total() const { return defensive_.log_total(); }

  double draw(Random& random, Assignment& assignment, std::span<double> scratch) const;
  double log_weight(Assignment& assignment, std::span<double> scratch) const;
  // Each proposal's likeliest step by step, unless that leads to a dead end.
  std::vector<Assignment> greedy_choices() const;
  void draw_barren(Random& random, Assignment& assignment) const {
    defensive_.draw_barren(random, assignment);
  }

 private:
  const Component& component_;
  NodeSet order_;
  double max_cells_;
  Proposal defensive_;
  std::optional<Proposal> centred_;
};

}  // namespace pgmkit::inference::approximate
