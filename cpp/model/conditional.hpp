// A node of a Bayesian network: the distribution of one column given some others.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "base/random.hpp"
#include "count/column.hpp"
#include "count/dense_table.hpp"

namespace pgmkit::model {

inline constexpr std::uint32_t kNewGroup = UINT32_MAX;

// Borrowed views of some rows. A column of numbers has no states, and its `codes` are doubles.
struct Rows {
  std::vector<count::Column> columns;
  const std::uint32_t* groups = nullptr;  // null if every row is from a new group

  const double* numbers(std::size_t column, count::RowBlock block) const {
    return static_cast<const double*>(columns[column].codes) + block.first;
  }
};

struct Moments {
  double mean, sd;
};

// `family` is always the node's parents, then the node itself, as indices into the columns.
// A node never changes, so threads may share it.
class Conditional {
 public:
  virtual ~Conditional() = default;

  // Whether the family's columns are of the kind and size that the node was made for.
  virtual bool fits(const Rows& rows, const count::Axes& family) const = 0;

  // Whether the node's numbers are whole and never negative.
  virtual bool is_count() const { return false; }
  // Whether they are whole, of either sign.
  virtual bool is_whole() const { return is_count(); }
  // Whether some numbers have a probability of their own, as all whole ones do. The
  // log-probability is then a mass at those, and a density elsewhere.
  virtual bool has_point_masses() const { return is_whole(); }

  // Those of a number in one row, given its parents. A categorical node has none.
  virtual std::optional<Moments> moments(const Rows&, const count::Axes&,
                                         std::size_t /*row*/) const {
    return std::nullopt;
  }

  // Draws the node's value in each row of the block, given its parents'. `values` is the
  // writable storage of the node's whole column.
  virtual void draw(const Rows& rows, const count::Axes& family, count::RowBlock block,
                    Random random, void* values) const = 0;

  // Adds the log-probability or log-density of each row's value, given its parents', to
  // totals[0 ... size - 1].
  virtual void add_log_probabilities(const Rows& rows, const count::Axes& family,
                                     count::RowBlock block, double* totals) const = 0;

  // The rest is for numbers, and throws std::invalid_argument for a categorical node. The arrays
  // are indexed from zero, like `totals`, and `values` may be the node's own column.

  // P(Y < y) and P(Y <= y) given the parents, at the column's values, which may be any finite ones.
  virtual void cdf(const Rows& rows, const count::Axes& family, count::RowBlock block,
                   double* below, double* through) const;
  // The least y for which P(Y <= y) reaches each level, in (0, 1).
  virtual void quantile(const Rows& rows, const count::Axes& family, count::RowBlock block,
                        const double* levels, double* values) const;

  // The same two, with each probability as its standard normal quantile. By default they go
  // through those above, and so cannot tell apart the scores beyond 8.2.
  virtual void normal_scores(const Rows& rows, const count::Axes& family, count::RowBlock block,
                             double* below, double* through) const;
  virtual void at_normal_scores(const Rows& rows, const count::Axes& family, count::RowBlock block,
                                const double* scores, double* values) const;
};

// A number that overrides both functions of normal scores, and so reaches far into either tail.
class NormalScoreConditional : public Conditional {
 public:
  void cdf(const Rows& rows, const count::Axes& family, count::RowBlock block, double* below,
           double* through) const final;
  void quantile(const Rows& rows, const count::Axes& family, count::RowBlock block,
                const double* levels, double* values) const final;
};

}  // namespace pgmkit::model
