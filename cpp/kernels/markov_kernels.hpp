// The vector loops of pseudo-likelihood. Every instruction set gives the same bits.
#pragma once

#include <cstddef>
#include <cstdint>

namespace pgmkit::kernels {

// A group is eight logits side by side, and a tile is a group for each of a block's rows.
inline constexpr std::size_t kGroupLanes = 8;
inline constexpr std::size_t kTileRows = 256;
inline constexpr std::size_t kTileSize = kTileRows * kGroupLanes;
// A tile's lists each hold runs * kTileRows + row, and then so many runs of this many indices. A
// zero ends them.
inline constexpr std::size_t kListRun = 4;

// Some rows of a table that has a byte for each group, with a bit for each lane.
struct MarkedRows {
  const std::uint8_t* marks;
  std::size_t groups;
  const std::uint32_t* rows;
  std::size_t count;
};

// Variables that share some groups. Each has a lane for every state but one, whose logit is zero.
struct Spans {
  const std::uint32_t* widths;
  std::size_t variables, groups;
};

// One condition in a block: the rows that meet it, and each row's weighted residual and variance.
struct alignas(64) ConditionRows {
  float residuals[kTileRows], variances[kTileRows];
  std::uint64_t met[kTileRows / 64];
};

// Feature f has the conditions numbered from members[starts[f]] up to members[starts[f + 1]].
struct Conjunctions {
  const std::uint32_t *members, *starts;
  std::size_t count;
};

struct MarkovKernels {
  // Adds to each row of the tile the groups of `table` that its list names.
  void (*gather)(const std::uint16_t* lists, const float* table, float* tile);

  // Adds each row of the tile to the groups of `table` that its list names.
  void (*scatter)(const std::uint16_t* lists, const float* tile, float* table);

  // Turns the logits of eight binary variables into probabilities. Writes weight * (observed -
  // probability), and each lane's weighted negative log-likelihood. A row's outcomes are the bits
  // of marks[row * stride].
  void (*respond)(const std::uint8_t* marks, std::size_t stride, const float* weights, float* tile,
                  float* residuals, float* losses);

  // The same for variables of more states, whose logits lie side by side from the first lane of the
  // first tile. Writes a loss for each variable. `scratch` is as large as three times the tiles.
  void (*respond_many)(Spans spans, const std::uint8_t* marks, std::size_t stride,
                       const float* weights, float* tiles, float* residuals, float* losses,
                       float* scratch);

  // For every lane of every group, adds up the two values of the listed rows that mark it.
  void (*sum_marked)(MarkedRows rows, const float* first, const float* second, float* first_sums,
                     float* second_sums);

  // For every lane, adds up weight * (mark - p) and weight * p * (1 - p) over the listed rows.
  void (*sum_residuals)(MarkedRows rows, const float* weights, const float* probabilities,
                        float* residuals, float* variances);

  // Adds to each feature's two sums its conditions' residuals and variances, each in the rows that
  // meet all its other conditions.
  void (*sum_in_contexts)(const ConditionRows* conditions, Conjunctions features, double* sums);
};

}  // namespace pgmkit::kernels
