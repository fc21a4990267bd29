// The statistic of a contingency table and its degrees of freedom, stratum by stratum.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "learn/independence/test.hpp"

namespace pgmkit::learn::independence {

// Plain degrees of freedom count every state in every stratum, and adjusted ones those that occur.
// Calibrated ones are the mean of G² over all tables with the same margins.
enum class TableStatistic { g2, g2_adjusted, g2_calibrated, chi2, chi2_adjusted };

// A full table. The strides say how far apart its entries are along each axis.
struct DenseCounts {
  const double* counts;
  std::size_t strata, stratum_stride, x_stride, y_stride;
};

class Tally {
 public:
  // `all_strata` includes the empty ones.
  void start(TableStatistic kind, std::uint32_t x_states, std::uint32_t y_states,
             double all_strata);

  // Each occupied cell of a stratum once, then end_stratum.
  void add_cell(std::uint32_t x, std::uint32_t y, double count) {
    cells_.push_back({x, y, count});
    x_.add(x, count);
    y_.add(y, count);
  }
  void end_stratum();

  void add_table(const DenseCounts& table);

  Answer answer() const;

 private:
  struct Cell {
    std::uint32_t x, y;
    double count;
  };

  struct Margin {
    std::vector<double> totals;  // by state
    std::vector<std::uint32_t> seen;
    std::vector<std::pair<double, double>> sizes;  // whole totals, and how many states have each

    void add(std::uint32_t state, double count) {
      if (totals[state] == 0) seen.push_back(state);
      totals[state] += count;
    }
    double list_sizes();
    void clear();
  };

  double stratum_statistic(double total) const;
  double stratum_mean();

  TableStatistic kind_;
  std::vector<Cell> cells_;
  Margin x_, y_;
  double statistic_, df_, plain_df_, rows_;
};

}  // namespace pgmkit::learn::independence
