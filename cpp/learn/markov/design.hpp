// Features compiled into the sparse matrix that takes their weights to every row's logits.
//
// A feature moves the logits of each of its variables in the rows that meet its other conditions:
// that variable's context. A strip is one context with the weights that it adds to one group, so
// features that share a context cost one vector addition between them. Each row lists its strips.
#pragma once

#include "learn/markov/sample.hpp"

namespace pgmkit::learn::markov {

// Adds sign * the feature's weight to one cell of its panel's table, which has a group a strip.
struct Term {
  std::uint32_t feature, cell;
  Slot slot;
  float sign;
  bool is_everywhere;  // whether its context is empty
};

// Strips of one group, few enough to stay in cache. Spare ones follow them, to pad the lists.
struct Layer {
  std::size_t group;  // within the panel
  std::size_t first_cell;
  Features contexts;
};

// The strips of each row of a block, as the kernels read them.
using Lists = std::vector<std::uint16_t>;

Lists list_strips(const StateRows& rows, const Layer& layer, std::size_t block, Lists& scratch);

struct PanelDesign {
  std::vector<Term> terms;
  std::vector<Layer> layers;
  std::size_t cells = 0;
  std::vector<Lists> lists;  // by block, then layer; empty if they would take too much memory
};

// One for each of the sample's panels. If there are `targets`, each feature moves only the logits
// of its own, which makes the variables' regressions independent of each other. Lists are kept
// only if they all fit in `max_bytes`.
std::vector<PanelDesign> compile(const Sample& sample, const Features& features, NodeSpan targets,
                                 double max_bytes, Worker worker);

}  // namespace pgmkit::learn::markov
