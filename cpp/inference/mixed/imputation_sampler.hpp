// A Markov chain for each row of a table, over that row's missing values, in any kind of network.
#pragma once

#include "inference/approximate/question.hpp"
#include "model/network.hpp"

namespace pgmkit::inference::mixed {

// Each vector has an entry for every node. A null mask marks no row.
struct FilledRows {
  approximate::Table table;  // a value in every cell: the chains' state
  std::size_t count;
  std::vector<const bool*> missing;
  std::vector<const bool*> set;  // from outside, so that the value tells nothing of its parents
  std::vector<double> spreads;   // of a number: roughly its sd, which scales finite differences
  const std::uint32_t* groups;
};

// Moves every missing value `sweeps` times, towards its distribution given the rest of its row.
void redraw_missing(const model::Network& network, const FilledRows& rows, std::size_t sweeps,
                    std::uint64_t seed, Worker worker);

}  // namespace pgmkit::inference::mixed
