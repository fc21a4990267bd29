// Samples DAGs from the posterior with independent chains, one to a thread.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "learn/averaging/draws.hpp"
#include "learn/score/objective.hpp"

namespace pgmkit::learn::averaging {

struct ChainStart {
  std::uint64_t number;  // with the seed, it settles all that the chain does
  Graph graph;
};

struct ChainOptions {
  bool is_collective;  // if false, chains only move single arcs
  std::uint64_t warm_up_sweeps, sweeps;
  std::size_t max_draws;  // even; a chain that has this many drops every other one
  std::uint64_t seed;
  std::string kernels;
  double max_independence_work;
};

// Fills in each chain's draws, which stay valid if it throws. With a time limit, warming up ends
// early if it must.
void run_chains(const score::Objective& objective, const std::vector<ChainStart>& starts,
                const ChainOptions& options, std::size_t cache_bytes, double max_bytes,
                const std::function<void(double)>& report, Run& run, std::vector<Draws>& draws);

}  // namespace pgmkit::learn::averaging
