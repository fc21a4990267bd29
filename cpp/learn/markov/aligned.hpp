// Floats whose groups never straddle a cache line, which would double the cost of storing them.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace pgmkit::learn::markov {

template <class Item>
struct LineAllocator {
  using value_type = Item;
  static constexpr std::align_val_t kLine{64};

  LineAllocator() = default;
  template <class Other>
  explicit LineAllocator(const LineAllocator<Other>&) {}

  Item* allocate(std::size_t count) {
    return static_cast<Item*>(::operator new(count * sizeof(Item), kLine));
  }
  void deallocate(Item* items, std::size_t) { ::operator delete(items, kLine); }
  bool operator==(const LineAllocator&) const = default;
};

using Groups = std::vector<float, LineAllocator<float>>;

}  // namespace pgmkit::learn::markov
