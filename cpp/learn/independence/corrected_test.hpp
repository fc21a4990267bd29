// Test-wise deletion with a correction for values that are missing at random, as in MVPC (Tu et al.
// 2019). Deletion conditions on the indicators of missingness, and these may be colliders.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "learn/independence/test.hpp"

namespace pgmkit::learn::independence {

struct Missingness {
  // For each of the first columns, the others on which it depends whether it is missing.
  std::vector<NodeSet> causes;
  // For each of them, from 0 to 1: how far leaving out its incomplete rows distorts its causes.
  std::vector<double> distortions;
  // Given the log p-value after deletion: the answer for all the rows, if that is to replace it.
  std::function<std::optional<Answer>(const Question&, double)> correct;
};

// Asks for the correction only where deletion could have linked x and y.
std::unique_ptr<Test> with_correction(std::unique_ptr<Test> by_deletion, Missingness missingness);

}  // namespace pgmkit::learn::independence
