// Counts the work of a fit, and lets its run interrupt it.
#pragma once

#include "base/run.hpp"

namespace pgmkit::local::regression {

class Effort {
 public:
  explicit Effort(Worker worker) : worker_(worker) {}

  // Estimated from counts of operations, never from the clock.
  void add(double nanoseconds) {
    total_ += nanoseconds;
    if (total_ < next_checkpoint_) return;
    next_checkpoint_ = total_ + 1e6;
    worker_.checkpoint();
  }

  void checkpoint() const { worker_.checkpoint(); }
  double nanoseconds() const { return total_; }

 private:
  Worker worker_;
  double total_ = 0, next_checkpoint_ = 0;
};

}  // namespace pgmkit::local::regression
