// The searches over DAGs. Each starts from the logbook's best graph and records its finds there.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "score/objective.hpp"
#include "search/logbook.hpp"

namespace pgmkit {

struct Search {
  const Objective& objective;
  Logbook& logbook;
  std::uint64_t seed;
  std::size_t cache_bytes;
  bool has_time_limit;
  Worker worker;
};

// What a search takes besides its bounded cache: every arc's gain, up to three times over while
// the cache is trimmed, and whether it is allowed.
inline std::size_t search_bytes(std::size_t nodes) {
  return nodes * nodes * (3 * sizeof(double) + 2);
}

// With no memory and no patience, this is hill climbing.
struct TabuOptions {
  std::uint64_t restarts, perturbations, max_steps, memory, patience;
};
void tabu_search(const Search& search, const TabuOptions& options);

struct AnnealOptions {
  std::optional<std::uint64_t> restarts, max_steps;
  std::optional<double> temperature, acceptance_rate;
};
void anneal(const Search& search, const AnnealOptions& options);

struct OrderOptions {
  std::optional<std::uint64_t> restarts;
  std::uint64_t max_steps;
};
void order_search(const Search& search, const OrderOptions& options);

}  // namespace pgmkit
