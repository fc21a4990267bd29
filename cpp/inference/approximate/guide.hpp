// The distribution that samplers draw from: one exact proposal, or else a mixture of two.
//
// A proposal centred on loopy beliefs is usually the closer by far, but it can settle on one of
// several modes. A wary one covers them all, and either corrects that or shows up in the weights.
#pragma once

#include <optional>

#include "inference/approximate/proposal.hpp"

namespace pgmkit::approximate {

// The calls are those of a Proposal.
class Guide {
 public:
  Guide(const Component& component, const NodeSet& order, double most_cells)
      : component_(component),
        order_(order),
        most_cells_(most_cells),
        wary_(component, order, most_cells, false) {}

  bool is_exact() const { return wary_.is_exact(); }
  double bytes() const { return wary_.bytes() * (is_exact() ? 1 : 2); }
  double work() const { return wary_.work() * (is_exact() ? 1 : 2); }

  // `recentred` is made if it is empty and needed. It must outlive this.
  void fill(bool maximise, std::optional<Component>& recentred, Worker worker);
  double log_total() const { return wary_.log_total(); }

  double draw(Random& random, Assignment& assignment, std::span<double> scratch) const;
  double log_weight(Assignment& assignment, std::span<double> scratch) const;
  // Each proposal's likeliest step by step, unless that leads to a dead end.
  std::vector<Assignment> greedy_choices() const;
  void draw_barren(Random& random, Assignment& assignment) const {
    wary_.draw_barren(random, assignment);
  }

 private:
  const Component& component_;
  NodeSet order_;
  double most_cells_;
  Proposal wary_;
  std::optional<Proposal> centred_;
};

}  // namespace pgmkit::approximate
