// Estimates and unweighted samples from weighted draws.
#pragma once

#include <functional>

#include "inference/approximate/model.hpp"

namespace pgmkit::inference::approximate {

inline constexpr std::size_t kBlockDraws = 1024;  // each block has its own random stream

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
  // What independent draws with these weights show. Some must have had weight.
  Finding finding() const;

 private:
  double log_unit_ = kNever, count_ = 0, total_ = 0, squares_ = 0;
};

// Passes blocks of draws to `use` in a fixed order, until there are `most` or it returns false.
void stream(const Part& part, std::size_t most, std::size_t block, Random& random, Worker worker,
            const std::function<bool(const Draws&)>& use);

// A trial of a part's way of drawing.
Weights pilot(const Part& part, std::size_t count, Random& random, Worker worker);

// A state that was never drawn may still have a probability of about 3 / draws.
inline double unseen_error(double draws) { return 1.5 / draws; }

// Self-normalised importance sampling from a prepared part, with errors by the delta method.
Finding weigh(const Part& part, std::span<const Slot> slots, std::size_t samples, Random& random,
              Worker worker);

// The exact estimates, from `draws` that list each value of the part once.
Finding weigh_all(const Draws& draws, std::span<const Slot> slots);

// Indices in proportion to the weights, some of which must be positive: independent ones, or
// ascending ones at even steps (systematic resampling).
std::vector<std::size_t> pick(std::span<const double> log_weights, std::size_t count,
                              Random& random);
std::vector<std::size_t> pick_evenly(std::span<const double> log_weights, std::size_t count,
                                     Random& random);

}  // namespace pgmkit::inference::approximate
