// A node's likely parent sets, which the collective moves sum over. They only speed a chain up:
// single-arc moves reach every other set, so the lists do not change what is sampled.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "kernels/averaging_kernels.hpp"
#include "learn/averaging/draws.hpp"
#include "learn/score/family_cache.hpp"
#include "math/scaled.hpp"

namespace pgmkit::learn::averaging {

class Candidates {
 public:
  // Bit i stands for parents()[i].
  using Bits = std::uint64_t;

  struct Effort {
    std::size_t sets, expansions;
  };

  Candidates() = default;
  // Lists the seeds and their neighbours, the most important first. A seed's value is about the
  // share of the time that chains spend on it.
  Candidates(Node child, const ByNodeSet<double>& seeds, Effort effort, score::FamilyCache& cache,
             Worker worker);

  // Weighs the sets for each level of a tempering schedule.
  void temper(std::span<const double> schedule);

  NodeSpan parents() const { return parents_; }
  std::optional<std::size_t> find(NodeSpan set) const;
  void copy_set(std::size_t index, NodeSet& set) const;

  // Tempering discounts a set's merit, the best score of it and its listed subsets, but not what it
  // loses against that. So hot chains drop strong arcs without filling up with idle ones.
  double merit(std::size_t index) const { return merits_[index]; }
  double merit(NodeSpan set, double score) const;

  std::array<math::Scaled, 4> sums(std::size_t level, kernels::SetKinds split,
                                   kernels::SumByKind sum_by_kind) const;
  // A set of this kind, whose weights add up to `sum`.
  std::size_t draw(std::size_t level, kernels::SetKinds split, std::size_t kind, math::Scaled sum,
                   double uniform) const;

 private:
  // A run of sets whose weights are within the range of doubles of each other.
  struct Band {
    std::size_t begin, end;
    math::Scaled unit;
  };
  struct Level {
    std::vector<Band> bands;
    std::vector<double> weights;
  };

  // The members that are candidates, and whether that is all of them.
  std::pair<Bits, bool> bits_of(NodeSpan set) const;
  double best_score_within(Bits set) const;

  NodeSet parents_;
  std::vector<Bits> sets_;  // best first
  std::vector<double> scores_, merits_;
  std::unordered_map<Bits, std::size_t> places_;
  std::vector<Level> levels_;
};

}  // namespace pgmkit::learn::averaging
