// A network as a product of tables, for the engines that work on those.
#pragma once

#include <optional>

#include "inference/markov/network.hpp"
#include "model/factor_graph.hpp"

namespace pgmkit::inference::markov {

// Some features, and a rising list of variables that has all of theirs.
struct Bundle {
  NodeSet scope;
  std::vector<Index> features;
  bool has_biases = false;
};

double cell_count(const MarkovNetwork& network, NodeSpan scope);

Bundle everything(const MarkovNetwork& network);

// Each feature is in one bundle, and no scope is within another. With `leaves_long_ones`, a
// feature whose table would be far larger than itself is in `long_ones` instead.
struct Layout {
  Layout(const MarkovNetwork& network, bool leaves_long_ones, Worker worker);

  std::vector<Bundle> bundles;
  std::vector<Index> long_ones;
};

// The log weight in each cell; the scope's last variable varies fastest.
std::vector<double> log_table(const MarkovNetwork& network, const Bundle& bundle, Worker worker);

// The reverse: adds to each feature's total the cells that meet it. Spoils the cells.
void add_feature_totals(const MarkovNetwork& network, const Bundle& bundle, std::span<double> cells,
                        double weight, std::span<double> totals);

// A long feature is a chain of further binary variables, after the network's own, each of which
// says whether all conditions so far are met. They are determined, so sums and maxima are
// unchanged.
struct Tables {
  model::FactorGraph graph;
  double log_scale = 0;  // by which the product of the tables is too small

  // Leaves each cell at most one. Logs too far apart for doubles are shared among several copies.
  void add(const NodeSet& scope, std::vector<double> logs);
};

// Nothing if one try at a junction tree gives more than `max_cells`, which may be infinite.
std::optional<Tables> sparse_tables(const MarkovNetwork& network, double max_cells, Worker worker);

}  // namespace pgmkit::inference::markov
