// Tables of logarithms, and the ways in which the approximate engines read them.
#pragma once

#include <span>
#include <vector>

#include "inference/approximate/question.hpp"
#include "math/logarithms.hpp"
#include "math/multinomial.hpp"

namespace pgmkit::inference::approximate {

using Assignment = std::vector<std::uint32_t>;  // a state for each variable

struct LogTable {
  NodeSet scope;
  std::vector<double> logs;  // the scope's last variable varies fastest

  std::size_t cell(const States& states, const Assignment& assignment) const {
    std::size_t index = 0;
    for (const Node variable : scope) index = index * states[variable] + assignment[variable];
    return index;
  }
};

// The distance between a variable's states in a table over `scope`; zero if it is not there.
std::uint32_t stride_of(Node variable, NodeSpan scope, const States& states);

// Appends an axis to a list of cells: each is replaced by itself plus `stride` times each state.
void extend_cells(std::vector<std::uint32_t>& cells, std::span<const std::uint32_t> states,
                  std::uint32_t stride);

// Steps to the next cell of a table over `scope`, with one state for each of its axes.
inline void advance(Assignment& axes, NodeSpan scope, const States& states) {
  for (std::size_t axis = scope.size(); axis-- > 0;) {
    if (++axes[axis] < states[scope[axis]]) return;
    axes[axis] = 0;
  }
}

// Some tables that have one variable in common, read along it. They must outlive this.
class Section {
 public:
  void add(const LogTable& table, Node variable, const States& states);
  // Writes the tables' sum for each state of the variable, given the states of the others.
  void read(const Assignment& assignment, std::span<double> sums) const;

 private:
  struct Axis {
    Node variable;
    std::uint32_t stride;
  };
  struct Entry {
    const double* logs;
    std::uint32_t stride, other_axes;
  };

  std::vector<Entry> entries_;
  std::vector<Axis> axes_;  // of each entry in turn
};

}  // namespace pgmkit::inference::approximate
