// The scores of a categorical child with categorical parents. Each is a sum of terms over the
// family's cells, less a sum over its parents' cells, less a penalty.
#pragma once

namespace pgmkit::learn::score {

struct TableScore {
  enum class Kind {
    likelihood,  // with a penalty, AIC or BIC
    k2,          // Cooper & Herskovits 1992
    bdeu,        // Heckerman, Geiger & Chickering 1995
    bds,         // Scutari 2016: BDeu over the parent configurations that occur
  };

  Kind kind;
  double penalty_per_parameter = 0;
  double equivalent_sample_size = 1;

  bool counts_only_occupied() const { return kind == Kind::bds; }

  // Whether both sums are one function of a set of columns.
  bool is_difference_of_sets() const { return kind == Kind::likelihood || kind == Kind::bdeu; }

  // The Dirichlet prior on one cell of a family with this many parent configurations.
  double joint_prior(double configurations, double child_states) const {
    if (kind == Kind::likelihood) return 0;
    return kind == Kind::k2 ? 1 : equivalent_sample_size / (configurations * child_states);
  }

  double parent_prior(double configurations, double child_states) const {
    if (kind == Kind::likelihood) return 0;
    return kind == Kind::k2 ? child_states : equivalent_sample_size / configurations;
  }

  double penalty(double configurations, double child_states) const {
    if (penalty_per_parameter == 0 || child_states == 1) return 0;
    return penalty_per_parameter * (configurations * (child_states - 1));
  }
};

}  // namespace pgmkit::learn::score
