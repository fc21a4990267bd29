// Sixty-four assignments of a network side by side: chains, or rows of a table. A condition is a
// word with a bit for each, so one AND advances a conjunction for them all.
#pragma once

#include <array>
#include <functional>

#include "inference/markov/network.hpp"
#include "kernels/gibbs_kernels.hpp"

namespace pgmkit::inference::markov {

inline constexpr std::size_t kLanes = kernels::kGibbsLanes;
using Mask = std::uint64_t;
using LaneCodes = std::array<std::uint16_t, kLanes>;
using LaneNumbers = std::array<double, kLanes>;

// The features that use each condition. The network must outlive this.
struct Wiring {
  Wiring(const MarkovNetwork& own, const kernels::GibbsKernels& loops);

  // Rough nanoseconds for a sweep. They are constants, so no choice depends on the machine.
  double sweep_cost() const;

  const MarkovNetwork& network;
  const kernels::GibbsKernels& kernels;
  Lists partners;  // by condition: the other conditions of its pair features
  Lists uses;      // by condition: its other features, numbered among those that are not pairs
  std::vector<double> partner_weights, use_weights;  // in the order of the lists' items
  std::size_t longer_features = 0;
};

class Lanes {
 public:
  // Takes a variable and, by state and then by lane, the weight of the features that have it.
  using Visit = std::function<void(Node variable, double* logs)>;

  explicit Lanes(const Wiring& wiring);

  const LaneCodes& codes(Node variable) const { return codes_[variable]; }
  void set(Node variable, const LaneCodes& codes);
  // Visits each variable in turn, or only the one. A visit may set its own variable.
  void sweep(const Visit& visit, Node only = kNoNode);
  // Of the features, without the biases.
  LaneNumbers log_weights();

 private:
  void weigh(Node variable);

  const Wiring& wiring_;
  const MarkovNetwork& network_;
  std::vector<LaneCodes> codes_;
  std::vector<Mask> met_;     // by condition
  std::vector<Mask> passed_;  // by longer feature: where its conditions so far are met
  std::vector<Mask> ahead_;   // by use: where the feature's later conditions are met
  std::vector<Mask> by_state_, masks_;
  std::vector<double> weights_, logs_;
};

// These take rows that have no missing value; a null column is in its first state.
void row_log_weights(const Wiring& wiring, std::span<const count::Column> columns,
                     std::span<double> found, Worker worker);
// Rows by states. No feature may forbid anything.
void row_conditionals(const Wiring& wiring, std::span<const count::Column> columns, Node target,
                      std::span<double> found, Worker worker);

}  // namespace pgmkit::inference::markov
