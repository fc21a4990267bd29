// Numbers distinct lists from zero, in the order in which they are first seen.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/random.hpp"

namespace pgmkit::inference::tractable {

class ListNumbering {
 public:
  using List = std::span<const std::uint32_t>;

  // Equal lists must come with equal hashes, which need not be well mixed.
  std::uint32_t number(List list, std::uint64_t hash) {
    if (2 * size() >= slots_.size()) grow();
    std::size_t slot = first_slot(hash);
    for (; slots_[slot] != kEmpty; slot = next_slot(slot)) {
      const std::uint32_t known = slots_[slot];
      if (hashes_[known] == hash && std::ranges::equal((*this)[known], list)) return known;
    }
    slots_[slot] = static_cast<std::uint32_t>(size());
    hashes_.push_back(hash);
    items_.insert(items_.end(), list.begin(), list.end());
    starts_.push_back(items_.size());
    return slots_[slot];
  }

  std::size_t size() const { return hashes_.size(); }
  List operator[](std::size_t number) const {
    return {items_.data() + starts_[number], items_.data() + starts_[number + 1]};
  }
  std::uint64_t hash(std::size_t number) const { return hashes_[number]; }

  // With the room that its vectors take while they grow.
  std::size_t bytes() const { return 3 * (4 * items_.size() + 24 * size()); }

  void clear() {
    items_.clear();
    starts_.resize(1);
    hashes_.clear();
    slots_.clear();
  }

 private:
  static constexpr std::uint32_t kEmpty = UINT32_MAX;

  std::size_t first_slot(std::uint64_t hash) const { return scramble(hash) & (slots_.size() - 1); }
  std::size_t next_slot(std::size_t slot) const { return (slot + 1) & (slots_.size() - 1); }

  void grow() {
    slots_.assign(std::max<std::size_t>(16, 4 * slots_.size()), kEmpty);
    for (std::uint32_t known = 0; known < size(); ++known) {
      std::size_t slot = first_slot(hashes_[known]);
      while (slots_[slot] != kEmpty) slot = next_slot(slot);
      slots_[slot] = known;
    }
  }

  std::vector<std::uint32_t> items_, slots_;
  std::vector<std::size_t> starts_{0};
  std::vector<std::uint64_t> hashes_;
};

}  // namespace pgmkit::inference::tractable
