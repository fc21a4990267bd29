#include "learn/tractable/level.hpp"

#include <algorithm>

namespace pgmkit::learn::tractable {

std::uint32_t Level::add_node() {
  while (first_open_word < present.size() && ~present[first_open_word] == 0) ++first_open_word;
  if (first_open_word == present.size()) {
    present.push_back(0);
    excluded.resize(present.size() * slot_count);
  }
  const int bit = std::countr_one(present[first_open_word]);
  present[first_open_word] |= std::uint64_t{1} << bit;
  const std::size_t node = first_open_word * 64 + static_cast<std::size_t>(bit);
  if (node == capacity()) {
    leaves.push_back(0);
    children.resize(children.size() + states);
  }
  ++node_count;
  return static_cast<std::uint32_t>(node);
}

std::uint32_t Level::copy_node(std::uint32_t node) {
  const std::uint32_t copy = add_node();
  leaves[copy] = leaves[node];
  std::copy_n(children_of(node), states, children_of(copy));
  copy_box(copy, *this, node);
  return copy;
}

void Level::copy_box(std::uint32_t node, const Level& source, std::uint32_t source_node) {
  const std::uint64_t* from = source.slots_of_word(source_node / 64);
  std::uint64_t* to = slots_of_word(node / 64);
  for (std::size_t slot = 0, end = source.slot_count; slot < end; ++slot) {
    to[slot] |= (from[slot] >> source_node % 64 & 1) << node % 64;
  }
}

void Level::merge_node(std::uint32_t node, std::uint32_t into) {
  std::uint64_t *from = slots_of_word(node / 64), *to = slots_of_word(into / 64);
  const std::uint64_t others = ~(std::uint64_t{1} << node % 64);
  for (std::size_t slot = 0, end = slot_count; slot < end; ++slot) {
    to[slot] &= ~((~from[slot] >> node % 64 & 1) << into % 64);
  }
  for (std::size_t slot = 0, end = slot_count; slot < end; ++slot) from[slot] &= others;
  present[node / 64] &= others;
  first_open_word = std::min<std::size_t>(first_open_word, node / 64);
  --node_count;
}

std::uint32_t Level::remember(Node earlier, std::uint32_t state_count) {
  for (const Remembered& known : remembered) {
    if (known.variable == earlier) return known.first_slot;
  }
  const std::uint32_t first = slot_count;
  std::vector<std::uint64_t> wider(present.size() * (first + state_count));
  for (std::size_t word = 0; word < present.size(); ++word) {
    std::copy_n(slots_of_word(word), first, wider.data() + word * (first + state_count));
  }
  excluded = std::move(wider);
  slot_count += state_count;
  remembered.push_back({earlier, first, state_count});
  return first;
}

void Level::forget_unused() {
  std::vector<std::uint64_t> used(slot_count);
  for (std::size_t word = 0; word < present.size(); ++word) {
    const std::uint64_t* slots = slots_of_word(word);
    for (std::size_t slot = 0; slot < used.size(); ++slot) used[slot] |= slots[slot];
  }
  const auto is_unused = [&](const Remembered& known) {
    const auto first = used.begin() + known.first_slot;
    return std::all_of(first, first + known.states, [](std::uint64_t bits) { return bits == 0; });
  };
  if (std::erase_if(remembered, is_unused) == 0) return;
  std::size_t next = 0;
  for (std::size_t word = 0; word < present.size(); ++word) {
    for (const Remembered& known : remembered) {
      for (std::size_t state = 0; state < known.states; ++state) {
        excluded[next++] = slots_of_word(word)[known.first_slot + state];
      }
    }
  }
  excluded.resize(next);
  slot_count = 0;
  for (Remembered& known : remembered) {
    known.first_slot = slot_count;
    slot_count += known.states;
  }
}

}  // namespace pgmkit::learn::tractable
