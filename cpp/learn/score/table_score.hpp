// The scores of a categorical child with categorical parents. Each is a sum of terms over the
// family's cells, less a sum over its parents' cells, less a penalty.
#pragma once

#include <algorithm>

#include "learn/score/regret.hpp"

namespace pgmkit::learn::score {

struct TableScore {
  enum class Kind {
    likelihood,  // with a penalty, AIC or BIC
    k2,          // Cooper & Herskovits 1992
    bdeu,        // Heckerman, Geiger & Chickering 1995
    bds,         // Scutari 2016: BDeu over the parent configurations that occur
    qnml,        // Silander et al. 2018: the likelihood, less a quotient of regrets
    fnml,        // Silander et al. 2008: the likelihood, less the regret of each row
    mixture,     // of Dirichlet priors, which dirichlet_mixture.hpp scores
  };

  // The mixture charges nothing for empty cells, but the model must hold them. At this size a table
  // costs one nat, and one of 10^8 cells more than any but a huge data set can gain.
  static constexpr double kCellsForOneNat = 32768;

  Kind kind;
  double penalty_per_parameter = 0;
  double equivalent_sample_size = 1;
  double sample_size = 0;  // the scorer fills it in

  bool has_fixed_prior() const {
    return kind == Kind::k2 || kind == Kind::bdeu || kind == Kind::bds;
  }
  // Whether it is the likelihood, less a penalty that depends on the table's shape alone.
  bool is_penalised_likelihood() const { return kind == Kind::likelihood || kind == Kind::qnml; }

  bool counts_only_occupied() const { return kind == Kind::bds; }

  // Whether both sums are one function of a set of columns.
  bool is_difference_of_sets() const { return is_penalised_likelihood() || kind == Kind::bdeu; }

  // The Dirichlet prior on one cell of a family with this many parent configurations.
  double joint_prior(double configurations, double child_states) const {
    if (!has_fixed_prior()) return 0;
    return kind == Kind::k2 ? 1 : equivalent_sample_size / (configurations * child_states);
  }

  double parent_prior(double configurations, double child_states) const {
    if (!has_fixed_prior()) return 0;
    return kind == Kind::k2 ? child_states : equivalent_sample_size / configurations;
  }

  double penalty(double configurations, double child_states) const {
    if (child_states == 1) return 0;
    if (kind == Kind::qnml) {
      // Far beyond the rows, the configurations make no difference.
      configurations = std::min(configurations, 1e100);
      return multinomial_regret(sample_size, configurations * child_states) -
             multinomial_regret(sample_size, configurations);
    }
    if (kind == Kind::mixture) {
      const double size = (configurations - 1) * child_states / kCellsForOneNat;
      return size * size;
    }
    if (penalty_per_parameter == 0) return 0;
    return penalty_per_parameter * (configurations * (child_states - 1));
  }

  // What one more parent adds to the penalty.
  double added_penalty(double configurations, double added_states, double child_states) const {
    if (kind == Kind::likelihood) return penalty(configurations * (added_states - 1), child_states);
    return penalty(configurations * added_states, child_states) -
           penalty(configurations, child_states);
  }
};

}  // namespace pgmkit::learn::score
