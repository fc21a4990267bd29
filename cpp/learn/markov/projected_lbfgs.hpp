// Projected L-BFGS, for a smooth convex function plus an L1 penalty, one evaluation at a time.
//
// L-BFGS on the coordinates that are free to move, with steps that stop at zero: the projected
// scaled sub-gradient method of Schmidt (2010). The caller evaluates, so that many optimisers can
// share one pass over the rows.
#pragma once

#include <cstddef>
#include <deque>
#include <vector>

namespace pgmkit::learn::markov {

class ProjectedLbfgs {
 public:
  using Vector = std::vector<double>;

  // It ends once a few steps in a row have gained less than `tolerance` of the objective in all,
  // or the subgradient promises far less.
  ProjectedLbfgs(Vector l1, double tolerance) : l1_(std::move(l1)), tolerance_(tolerance) {}

  // Starts or carries on from here, with a new estimate of the Hessian's diagonal. The value and
  // the gradient are those of the smooth part.
  void restart_at(Vector point, double value, Vector gradient, const Vector& hessian_diagonal);

  // Takes the smooth part at trial(), and moves there if that is lower.
  void update(double value, Vector gradient);

  bool is_done() const { return is_done_; }
  const Vector& best() const { return point_; }
  const Vector& trial() const { return trial_; }

 private:
  using Floats = std::vector<float>;
  struct Step {
    Floats move, change;  // of the point and of the gradient
  };

  void choose_direction();
  void propose();
  void shorten(double factor);

  Vector l1_;
  double tolerance_;
  Vector point_, gradient_, trial_;
  double value_ = 0;
  Floats inverse_diagonal_, direction_;
  Vector subgradient_;  // of the whole objective, on the side of zero where it falls
  std::deque<Step> steps_;
  std::deque<double> gains_;
  double scale_ = 0.1, length_ = 1, expected_change_ = 0;
  bool is_done_ = false;
};

}  // namespace pgmkit::learn::markov
