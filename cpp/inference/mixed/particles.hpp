// A block of joint values of one piece of a network, on which its nodes are evaluated together.
#pragma once

#include "inference/approximate/relevance.hpp"
#include "model/network.hpp"
#include "model/regression_nodes.hpp"

namespace pgmkit::inference::mixed {

using approximate::Draws;
using approximate::Finding;
using approximate::kNever;
using approximate::Outcome;
using approximate::Part;
using approximate::Range;
using approximate::Slot;
using approximate::States;
using approximate::Table;
using Reals = std::vector<double>;

// A predictor that overflows gives NaN, where the probability is as good as zero.
inline double or_never(double log) { return std::isfinite(log) ? log : kNever; }

// A node of the piece, with its family in the piece's columns.
struct Term {
  const model::Conditional* distribution;
  const model::NormalNode* normal;  // the same, or null if it is of another kind
  count::Axes family;
  Reals log_likelihoods;  // of its soft evidence, if it has any
  std::optional<Range> range;
  std::shared_ptr<const model::Conditional> substitute = {};  // owns one that is not the node's

  std::size_t column() const { return family.back(); }
  std::span<const std::size_t> parents() const { return {family.data(), family.size() - 1}; }
};

// A piece, with columns of its own: its unknown variables, and then the known ones that it reads.
struct ParticlePlan {
  NodeSet variables;
  States states;            // by column
  Reals known;              // of the later columns
  std::vector<Term> terms;  // as the piece's nodes
  std::size_t core_terms;
  std::uint32_t group;
  bool is_stratified;  // whether draws lie on a lattice, or are independent

  bool is_unknown(std::size_t column) const { return column < variables.size(); }
  bool is_unknown_number(std::size_t column) const {
    return is_unknown(column) && states[column] == 0;
  }
  // Whether it is an observed number with an unknown one among its parents.
  bool measures_number(const Term& term) const;
  std::size_t unknown_numbers() const;
  // How many ways there are to give each unknown categorical variable a state.
  double assignments() const;
  // Calls use(column, state) for each of those variables.
  template <class Use>
  void decode(std::size_t assignment, Use use) const {
    for (std::size_t column = 0; column < variables.size(); ++column) {
      if (states[column] == 0) continue;
      use(column, static_cast<double>(assignment % states[column]));
      assignment /= states[column];
    }
  }
};

// Arrays that are passed in have an entry for each particle.
class Particles {
 public:
  // There is room for at most kBlockRows. The plan must outlive them.
  Particles(const ParticlePlan& plan, std::size_t room);
  Particles(const Particles&) = delete;

  std::size_t size() const { return size_; }
  std::size_t room() const { return room_; }
  void resize(std::size_t size) { size_ = size; }

  double get(std::size_t column, std::size_t index) const { return table_.get(column, index); }
  void set(std::size_t column, std::size_t index, double value) {
    table_.set(column, index, value);
  }
  std::span<double> numbers(std::size_t column) { return {&storage_[column * room_], size_}; }
  Reals values(std::size_t column) const;
  void assign(std::size_t index, std::size_t assignment);
  // Lays out the unknown variables as `draws` has them, from its particle `first` on.
  void copy_to(Draws& draws, std::size_t first = 0) const;

  // The log-probability of a term's value given its parents, without or with any soft evidence.
  void add_own_logs(const Term& term, double* totals) const;
  void add_logs(const Term& term, double* totals) const;
  void draw(const Term& term, Random random);

  // The rest is for terms that are numbers. See `Conditional` for normal scores.
  void place_at_levels(const Term& term, const double* levels);
  void place_at_scores(const Term& term, const double* scores);
  // P(Y < y) and P(Y <= y), in some of the particles.
  void find_levels(const Term& term, count::RowBlock block, double* below, double* through) const;
  void find_scores(const Term& term, double* below, double* through) const;
  // The scores between which the number falls in the range.
  void find_scores(const Term& term, Range range, double* low, double* high);
  std::optional<model::Moments> moments(const Term& term) const;       // in the first particle
  void find_moments(const Term& term, model::Moments* moments) const;  // of a normal node

 private:
  const ParticlePlan& plan_;
  const std::size_t room_;
  std::size_t size_;
  Reals storage_;
  std::vector<std::uint32_t> groups_;
  Table table_;
  model::Rows rows_;
};

}  // namespace pgmkit::inference::mixed
