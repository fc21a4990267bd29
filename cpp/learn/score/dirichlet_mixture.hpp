// The marginal likelihood of a table under a mixture of Dirichlet priors. docs/methods/scores.md
// has the formula. In each component all rows of the table have one prior, which is centred on the
// uniform distribution or on the child's own.
#pragma once

#include <array>
#include <bit>
#include <memory>
#include <vector>

#include "base/random.hpp"
#include "count/table.hpp"
#include "learn/score/cell_term.hpp"

namespace pgmkit::learn::score {

inline constexpr std::size_t kComponents = 8;

// A sum of terms under each component.
struct alignas(64) ComponentSums {
  // Every processor has vectors of two, and compilers keep arrays out of registers.
  using Pair [[gnu::vector_size(2 * sizeof(Fixed))]] = Fixed;
  Pair first, second, third, fourth;

  void operator+=(const ComponentSums& other) {
    first += other.first, second += other.second, third += other.third, fourth += other.fourth;
  }
};

// The priors of a data set's columns. Threads share it.
class DirichletMixture {
 public:
  explicit DirichletMixture(const count::Table& table);

  // A prior is that of the total of a row, or that of a cell in which the child has some state.
  static constexpr std::uint32_t kRowPrior = 0;
  std::uint32_t first_cell_prior(Node child) const { return children_[child].first_prior; }
  std::size_t prior_count() const { return priors_.size(); }

  ComponentSums terms(std::uint32_t prior, double count) const;

  // From the sum of the terms of a table's occupied cells and rows. A score that is surely below
  // `needed` may be given as kNoScore.
  double score(Node child, const ComponentSums& total, std::size_t occupied_rows,
               double needed) const;

 private:
  struct Prior {
    std::array<double, kComponents> pseudo_counts, log_gammas;
  };
  struct Child {
    std::uint32_t first_prior;
    double parameters;     // the states that occur, less one
    double alone, regret;  // its score without parents, and how far that is below the best fit
  };

  std::array<double, kComponents> log_design_effects(std::size_t occupied_rows) const;

  const CellTerms scale_;
  const double total_weight_;
  std::vector<Prior> priors_;
  std::vector<Child> children_;
  std::vector<std::array<double, kComponents>> log_design_effects_;  // of small tables
};

// One thread's sums of terms. It keeps the recent terms in a direct-mapped cache.
template <class Count>
class alignas(128) MixtureTerms {
 public:
  MixtureTerms(const DirichletMixture& mixture, const count::Table& table)
      : mixture_(mixture),
        keys_(std::bit_ceil(std::min(mixture.prior_count() * (table.rows() + 1), kMaxCached))),
        terms_(new ComponentSums[keys_.size()]),
        listed_(new Key[2 * table.rows() + 2]) {}

  // The score of a table, before its penalty. visit(row, cell) calls row(count) for its rows and
  // cell(child's state, count) for its cells, or for the occupied ones at least.
  template <class Visit>
  double score(Node child, double needed, Visit visit) {
    // Listing the occupied ones first takes no branches, which could not be predicted.
    Key* const listed = listed_.get();
    std::size_t size = 0, rows = 0;
    const auto list = [&](std::uint32_t prior, Count count) {
      listed[size] = {count, prior};
      size += count > 0;
    };
    const std::uint32_t first = mixture_.first_cell_prior(child);
    visit([&](Count count) { list(DirichletMixture::kRowPrior, count), rows += count > 0; },
          [&](std::uint32_t state, Count count) { list(first + state, count); });
    const auto key_at = [&](std::size_t index) { return listed[index]; };
    return mixture_.score(child, sum_over(size, key_at), rows, needed);
  }

  // The counts must be above zero.
  ComponentSums sum(std::uint32_t prior, std::span<const Count> counts) {
    return sum_over(counts.size(), [&](std::size_t index) { return Key{counts[index], prior}; });
  }

 private:
  static constexpr std::size_t kMaxCached =
      1 << 15;  // more would cost more in page faults than it saved

  struct Key {
    Count count;
    std::uint32_t prior;

    bool operator==(Key other) const {
      if constexpr (sizeof(Key) == sizeof(std::uint64_t)) {
        return std::bit_cast<std::uint64_t>(*this) == std::bit_cast<std::uint64_t>(other);
      } else {
        return count == other.count && prior == other.prior;
      }
    }

    // It keeps the whole counts of one prior together.
    std::size_t hash() const {
      const std::size_t start = prior * kGoldenRatio >> 48;
      if constexpr (std::is_integral_v<Count>) {
        return start + count;
      } else {
        return start + (std::bit_cast<std::uint64_t>(count) * kGoldenRatio >> 48);
      }
    }
  };

  template <class KeyAt>
  ComponentSums sum_over(std::size_t size, KeyAt key_at) {
    Key* const keys = keys_.data();
    ComponentSums* const terms = terms_.get();
    const std::size_t mask = keys_.size() - 1;
    ComponentSums total{};
    for (std::size_t index = 0; index < size; ++index) {
      // The inner loop makes no call, so that the sums can stay in registers.
      ComponentSums hits{};
      for (; index < size; ++index) {
        const std::size_t place = key_at(index).hash() & mask;
        if (keys[place] != key_at(index)) break;
        hits += terms[place];
      }
      total += hits;
      if (index == size) break;
      const Key key = keys[key_at(index).hash() & mask] = key_at(index);
      total += terms[key.hash() & mask] = mixture_.terms(key.prior, key.count);
    }
    return total;
  }

  const DirichletMixture& mixture_;
  std::vector<Key> keys_;
  std::unique_ptr<ComponentSums[]> terms_;
  std::unique_ptr<Key[]> listed_;
};

}  // namespace pgmkit::learn::score
