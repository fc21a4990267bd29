// Estimates and unweighted samples from weighted draws.
#pragma once

#include <functional>

#include "inference/approximate/model.hpp"

namespace pgmkit::inference::approximate {

// Sums of weights, in a unit that follows the largest so that none overflows.
class Weights {
 public:
  // Returns the factor by which earlier weights have shrunk, in the new unit.
  double add(std::span<const double> log_weights);

  double of(double log_weight) const {
    return log_weight > kNever ? std::exp(log_weight - log_unit_) : 0;
  }
  double count() const { return count_; }
  double total() const { return total_; }
  double squares() const { return squares_; }
  double log_mean() const { return log_unit_ + std::log(total_ / count_); }
  // The number of unweighted draws that would be as precise (Kish 1965).
  double effective() const { return total_ > 0 ? total_ * total_ / squares_ : 0; }
  double evenness() const { return effective() / count_; }

 private:
  double log_unit_ = kNever, count_ = 0, total_ = 0, squares_ = 0;
};

// A trial of a part's way of drawing.
Weights pilot(const Part& part, std::size_t count, Random& random, Worker worker);

// A state that was never drawn may still have a probability of about 3 / draws.
inline double unseen_error(double draws) { return 1.5 / draws; }

// Self-normalised importance sampling from a prepared part, with errors by the delta method.
Finding weigh(const Part& part, std::span<const Slot> slots, std::size_t samples, Random& random,
              Worker worker);

// The exact estimates, from `draws` that list each value of the part once.
Finding weigh_all(const Draws& draws, std::span<const Slot> slots);

// Writes `count` unweighted draws of a prepared part into the table, from row `first` on.
Outcome resample(const Part& part, const Table& table, std::size_t first, std::size_t count,
                 Random& random, Worker worker);

}  // namespace pgmkit::inference::approximate
