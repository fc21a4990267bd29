// The sets of a local model's leaves that the values of its first few parents can leave alive.
#pragma once

#include <functional>

#include "base/hash_table.hpp"
#include "inference/tractable/decision_diagram.hpp"

namespace pgmkit::inference::tractable {

class LiveLeaves {
 public:
  // Starts with one set, of all leaves. The first two arguments must outlive it.
  LiveLeaves(const LocalModel& model, const std::vector<std::uint32_t>& states, Node own);

  // Numbers the sets anew, as they are once this parent is known too. Returns the new number by
  // old number, then state. `grew` is told of the bytes that it takes, and may throw.
  std::vector<std::uint32_t> observe(Node parent, const std::function<void(std::size_t)>& grew);

  // Once all parents are known, each set has one leaf.
  std::uint32_t leaf(std::uint32_t set) const { return sets_[set].front(); }
  std::size_t bytes() const { return sets_.bytes(); }

 private:
  const LocalModel* model_;
  const std::vector<std::uint32_t>* states_;
  std::size_t leaf_count_;
  ListNumbering sets_;
};

}  // namespace pgmkit::inference::tractable
