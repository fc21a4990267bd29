// A rough test of one categorical column against all others, in one pass over the rows.
#pragma once

#include <optional>
#include <vector>

#include "count/extension_counter.hpp"
#include "learn/independence/sample.hpp"

namespace pgmkit::learn::independence {

class Screen {
 public:
  // The columns must be categorical and complete, and outlive the screen.
  Screen(const Sample& sample, Worker worker);

  // For each column, about how many standard deviations its dependence on the target stands above
  // chance, or infinity if that is not known. Empty if no column's is. `given` is sorted.
  std::vector<float> promise(Node target, NodeSpan given, Worker worker);

 private:
  const count::Table table_;
  std::optional<count::ExtensionCounter<std::uint32_t>> counter_;  // none with real weights
};

}  // namespace pgmkit::learn::independence
