// The vector loops, as one table of functions for each instruction set.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/averaging_kernels.hpp"
#include "kernels/bit_kernels.hpp"
#include "kernels/boosting_kernels.hpp"
#include "kernels/circuit_loops.hpp"
#include "kernels/gaussian_kernels.hpp"
#include "kernels/gibbs_kernels.hpp"
#include "kernels/level_loops.hpp"
#include "kernels/markov_kernels.hpp"
#include "kernels/regression_kernels.hpp"

namespace pgmkit::kernels {

// A packed row is a run of 16-byte units. Slot s of a unit is bit s / 16 of its byte s % 16.
inline constexpr std::size_t kUnitBytes = 16;
inline constexpr std::size_t kUnitSlots = 128;
// add_rows takes rows in groups of the largest count that fits in four bits.
inline constexpr std::size_t kRowGroup = 15;
// Rows are numbered within a block, in 16 bits.
inline constexpr std::size_t kCountedBlockRows = 16384;

// The most counts that one vector holds.
inline constexpr std::size_t kMaxLanes = 16;

// A one-byte column, and one of its states.
struct ColumnState {
  const std::uint8_t* codes;
  std::uint16_t states;
  std::uint8_t state;
};

// A configuration of the parents, and a state of the child within it. Both point at their counts
// of every slot, the first of which is their total.
template <class Count>
struct Stratum {
  const Count* counts;
  std::size_t part_count;
};
template <class Count>
struct StratumPart {
  const Count* counts;
  float share, inverse_share;  // of the stratum's total
};

template <class Count>
struct CountLoops {
  // Adds to counts[s] the weight of the listed rows that have slot s set. For whole counts, every
  // row weighs weights[0], a power of two, or 1 if there are no weights; and the list must be
  // padded with a zero row to a whole number of row groups.
  void (*add_rows)(const std::uint8_t* packed, std::size_t units, const std::uint16_t* rows,
                   std::size_t row_count, const double* weights, Count* counts);

  // Entry by entry. The size is a multiple of kMaxLanes.
  void (*add)(Count* counts, const Count* more, std::size_t size);
  void (*subtract)(Count* counts, const Count* less, std::size_t size);

  // Pearson's chi-square between the child and each of `columns` columns, summed over the strata.
  // Column i has its k-th unusual state in slot first_slot + i + k * columns. Each stratum takes
  // the next of `parts`, at least two. The result needs room for columns + kMaxLanes entries.
  // So does `degrees`, which may be null. It gets the degrees of freedom, of which a cell that
  // expects less than one row gives only that share.
  void (*chi_square)(const Stratum<Count>* strata, std::size_t stratum_count,
                     const StratumPart<Count>* parts, std::size_t first_slot, std::size_t columns,
                     std::size_t states, float* result, float* degrees);
};

struct Kernels {
  const char* name;

  // How many of the first `rows` codes equal the state.
  std::size_t (*count_state)(ColumnState column, std::size_t rows);

  // Writes one unit of each row in [first, first + rows): slot s is set where slots[s] holds.
  // A slot without codes is set in every row.
  void (*pack_unit)(const ColumnState* slots, std::size_t slot_count, std::size_t first,
                    std::size_t rows, std::uint8_t* packed, std::size_t row_bytes);

  // For a block of rows, writes each one's cell (its codes as a mixed-radix number, the last
  // column fastest) and lists those where at least `least` columns differ from their given state.
  // Returns the length of the list, which needs room for rows + 8 entries.
  std::size_t (*select_rows)(const ColumnState* columns, std::size_t column_count,
                             std::size_t first, std::size_t rows, std::uint8_t least,
                             std::uint16_t* cells, std::uint16_t* selected);

  CountLoops<std::uint32_t> whole;
  CountLoops<double> weighted;

  // The other files' loops, for the same instruction set.
  const BitKernels* bits;
  const BoostingKernels* boosting;
  const GaussianKernels* gaussian;
  const RegressionKernels* regression;
  const CircuitLoops* circuit;
  const LevelLoops* level;
  const GibbsKernels* gibbs;
  const MarkovKernels* markov;
  const SumByKind* sum_by_kind;

  template <class Count>
  const CountLoops<Count>& loops() const {
    if constexpr (sizeof(Count) == sizeof(double)) {
      return weighted;
    } else {
      return whole;
    }
  }
};

}  // namespace pgmkit::kernels
