// Open addressing with linear probing. Each table lays out its own slots, since what belongs beside
// a key decides its speed, and some tables are shared by threads.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "base/random.hpp"

namespace pgmkit {

// The first slot from `home` on at which `stops` holds, as it must at a free one. The number of
// slots is a power of two, and only the low bits of `home` count.
template <class Slots, class Stops>
[[gnu::always_inline]] inline auto& probe(Slots& slots, std::size_t home, Stops stops) {
  const std::size_t mask = slots.size() - 1;
  for (home &= mask; !stops(slots[home]);) home = (home + 1) & mask;
  return slots[home];
}

// Not well mixed: scramble it before probing.
inline std::uint64_t hash_of_list(std::span<const std::uint32_t> list, std::uint64_t hash = 0) {
  for (const std::uint32_t item : list) hash = (hash + item + 1) * kGoldenRatio;
  return hash;
}

// Numbers distinct lists from zero, in the order in which they are first seen.
class ListNumbering {
 public:
  using List = std::span<const std::uint32_t>;

  std::uint32_t number(List list) { return number(list, hash_of_list(list)); }

  // Equal lists must come with equal hashes, which need not be well mixed.
  std::uint32_t number(List list, std::uint64_t hash) {
    if (2 * size() >= slots_.size()) grow();
    std::uint32_t& slot = probe(slots_, scramble(hash), [&](std::uint32_t known) {
      return known == kFree || (hashes_[known] == hash && std::ranges::equal((*this)[known], list));
    });
    if (slot != kFree) return slot;
    slot = static_cast<std::uint32_t>(size());
    hashes_.push_back(hash);
    items_.insert(items_.end(), list.begin(), list.end());
    starts_.push_back(items_.size());
    return slot;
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
  static constexpr std::uint32_t kFree = UINT32_MAX;

  void grow() {
    slots_.assign(std::max<std::size_t>(16, 4 * slots_.size()), kFree);
    for (std::uint32_t known = 0; known < size(); ++known) {
      probe(slots_, scramble(hashes_[known]), [](auto slot) { return slot == kFree; }) = known;
    }
  }

  std::vector<std::uint32_t> items_, slots_;
  std::vector<std::size_t> starts_{0};
  std::vector<std::uint64_t> hashes_;
};

}  // namespace pgmkit
