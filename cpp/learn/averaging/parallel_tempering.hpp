// Parallel tempering (Geyer 1991). One chain is several walks at rising temperatures that swap
// states, of which the coldest is sampled.
#pragma once

#include <vector>

#include "learn/averaging/independence_sampler.hpp"
#include "learn/averaging/walk.hpp"

namespace pgmkit::learn::averaging {

// What the chains of a call have in common. None of it depends on which chains those are.
struct ChainContext {
  score::FamilyCache& cache;
  kernels::SumByKind sum_by_kind;
  double work_per_family;  // of scoring a family with all its neighbours
  // By child, sets to list that no single addition leads to.
  std::vector<std::vector<NodeSet>> hidden_sets;
  std::unique_ptr<IndependenceSampler> independence_sampler;  // null on many nodes
};

class ParallelTempering {
 public:
  // Without `is_collective`, it is one walk that only moves single arcs.
  ParallelTempering(const ChainContext& context, const Graph& start, bool is_collective,
                    Random random);

  const Graph& graph() const { return walks_[0].graph(); }

  // Gives each node about one move at each temperature. While warming up, it takes notes.
  void sweep(bool is_warming_up, Worker worker);

  // Sets the candidates, blocks and temperatures from the notes. Call it first, and after each
  // stage of warming up.
  void adapt(Worker worker);

 private:
  void redraw_blocks(Walk& walk, const MoveContext& move_context);
  void trade_places();
  void note_visits();
  void tune_schedule();
  void ration_arc_moves();
  void link_neighbours(const std::vector<ByNodeSet<double>>& shares);

  const ChainContext& context_;
  const bool is_collective_;
  Random random_;
  std::vector<Walk> walks_;  // coldest first
  std::vector<double> schedule_;
  std::vector<Candidates> candidates_;
  std::vector<std::vector<Node>> neighbours_;  // often adjacent ones appear more than once
  double arc_proposals_;                       // in a sweep of the coldest walk
  std::size_t sweeps_ = 0;

  std::vector<ByNodeSet<double>> visits_;  // by child
  std::vector<double> refusals_;           // of trades with the next level, summed
  std::size_t noted_sweeps_ = 0, noted_excursions_ = 0;
};

}  // namespace pgmkit::learn::averaging
