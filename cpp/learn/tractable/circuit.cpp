#include "learn/tractable/circuit.hpp"

#include <algorithm>
#include <utility>

#include "base/hash_table.hpp"
#include "base/random.hpp"

namespace pgmkit::learn::tractable {
namespace {

constexpr std::uint32_t kNoTwin = static_cast<std::uint32_t>(-1);

// std::popcount is a library call where the instruction cannot be assumed.
std::uint64_t count_bits(std::uint64_t bits) {
  bits -= bits >> 1 & 0x5555555555555555;
  bits = (bits & 0x3333333333333333) + (bits >> 2 & 0x3333333333333333);
  return ((bits + (bits >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}

// The nodes that several of a variable's states reach. `excluded` points at its slots.
std::uint64_t undecided(const std::uint64_t* excluded, std::uint32_t states) {
  if (states == 2) return ~(excluded[0] | excluded[1]);
  std::uint64_t some = 0, several = 0;
  for (std::uint32_t state = 0; state < states; ++state) {
    several |= some & ~excluded[state];
    some |= ~excluded[state];
  }
  return several;
}

void exclude_all_but(Level& level, std::uint32_t node, std::uint32_t first_slot,
                     std::uint32_t states, std::uint32_t state) {
  for (std::uint32_t other = 0; other < states; ++other) {
    if (other != state) level.exclude(node, first_slot + other);
  }
}

}  // namespace

Circuit::Circuit(std::span<const std::uint32_t> states, NodeSpan order)
    : positions_(order.size()), is_edited_(order.size()), slots_(order.size()) {
  for (const Node variable : order) {
    positions_[variable] = static_cast<std::uint32_t>(levels_.size());
    levels_.emplace_back(variable, states[variable]).add_node();
    edges_ += states[variable];
  }
  marked_levels_ = levels_;
  marked_edges_ = edges_;
}

std::vector<Node> Circuit::order() const {
  std::vector<Node> variables;
  for (const Level& level : levels_) variables.push_back(level.variable);
  return variables;
}

void Circuit::mark() {
  is_edited_.assign(levels_.size(), false);
  marked_edges_ = edges_;
}

Level& Circuit::edit(std::size_t position) {
  if (!is_edited_[position]) {
    marked_levels_[position] = levels_[position];
    work_ += 50 + levels_[position].capacity();
  }
  is_edited_[position] = true;
  return levels_[position];
}

void Circuit::restore() {
  for (std::uint32_t position = 0; position < levels_.size(); ++position) {
    if (is_edited_[position]) std::swap(levels_[position], marked_levels_[position]);
    positions_[levels_[position].variable] = position;
  }
  edges_ = marked_edges_;
  mark();
}

// A box lies either within a leaf's path or outside it, so one slot for each step tells which.
void Circuit::find_slots(std::size_t position, Path path) {
  for (const Node variable : slotted_) slots_[variable] = nullptr;
  slotted_.clear();
  for (const Level::Remembered& known : levels_[position].remembered) {
    slots_[known.variable] = &known;
    slotted_.push_back(known.variable);
  }
  conditions_.clear();
  for (const auto& [test, passes] : path) {
    if (const Level::Remembered* known = slots_[test.variable]) {
      conditions_.push_back({known->first_slot + test.state, passes ? ~std::uint64_t{0} : 0});
    }
  }
  work_ += 20 + slotted_.size() + levels_[position].present.size() * (1 + conditions_.size() / 2);
}

std::uint64_t Circuit::alive_in(const Level& level, std::size_t word) const {
  const std::uint64_t* excluded = level.slots_of_word(word);
  std::uint64_t alive = level.present[word];
  for (const Condition& condition : conditions_) alive &= excluded[condition.slot] ^ condition.flip;
  return alive;
}

// A split copies each node between the two variables where the leaf is alive and the test is open.
void Circuit::penalty_level(std::size_t position, std::vector<Offer>& offers) {
  const Level& level = levels_[position];
  std::uint64_t alive_count = 0;
  alive_.clear();
  for (std::size_t word = 0; word < level.present.size(); ++word) {
    const std::uint64_t alive = alive_in(level, word);
    if (alive == 0) continue;
    alive_.push_back({level.slots_of_word(word), alive, 0});
    alive_count += count_bits(alive);
  }
  const Level::Remembered* last = nullptr;
  for (Offer& offer : offers) {
    std::uint64_t copies = alive_count;
    if (const Level::Remembered* known = slots_[offer.test.variable]) {
      // The offers of one variable lie together, and share this.
      if (std::exchange(last, known) != known) {
        for (AliveWord& word : alive_) {
          word.open = word.nodes & undecided(word.excluded + known->first_slot, known->states);
        }
        work_ += alive_.size() * (known->states / 4);
      }
      copies = 0;
      for (const AliveWord& word : alive_) {
        copies += count_bits(word.open & ~word.excluded[known->first_slot + offer.test.state]);
      }
      work_ += alive_.size();
    }
    offer.edges += copies * level.states;
  }
  work_ += 3 * offers.size();
}

// Walks up from the child's level. An offer drops out once it is fully priced or cannot win.
std::optional<Offer> Circuit::best_offer(Node child, Path path, std::vector<Offer>& offers,
                                         double edge_penalty, std::uint64_t room) {
  std::optional<Offer> best;
  double best_net = 0;
  for (std::size_t position = positions_[child]; !offers.empty(); --position) {
    find_slots(position, path);
    penalty_level(position, offers);
    const Node above = levels_[position - 1].variable;
    std::erase_if(offers, [&](const Offer& offer) {
      const double net = offer.gain - edge_penalty * static_cast<double>(offer.edges);
      if (net <= best_net || offer.edges > room) return true;
      if (offer.test.variable != above) return false;
      best = offer;
      best_net = net;
      return true;
    });
  }
  return best;
}

// A copied node keeps the values that pass, and its twin takes the others.
void Circuit::split(Node child, Path path, local::tree::StateTest test, std::uint32_t first_leaf) {
  const std::size_t top = positions_[test.variable], bottom = positions_[child];
  const std::uint32_t states = levels_[top].states;
  std::vector<std::uint32_t> nodes;
  for (std::size_t position = bottom;; --position) {
    Level& level = edit(position);
    const std::uint32_t slot = position > top ? level.remember(test.variable, states) : 0;
    find_slots(position, path);
    nodes.clear();
    for (std::size_t word = 0; word < level.present.size(); ++word) {
      for_each_bit(alive_in(level, word), word, [&](std::uint32_t node) { nodes.push_back(node); });
    }
    work_ += 5 * nodes.size();
    const auto send_failing = [&](std::uint32_t node, std::uint32_t spared_state) {
      if (position == bottom) return void(level.leaves[node] = first_leaf + 1);
      std::uint32_t* children = level.children_of(node);
      for (std::uint32_t state = 0; state < level.states; ++state) {
        const std::uint32_t twin = next_twins_[children[state]];
        if (twin != kNoTwin && state != spared_state) children[state] = twin;
      }
    };
    if (position == top) {
      for (const std::uint32_t node : nodes) send_failing(node, test.state);
      return;
    }
    twins_.assign(level.capacity(), kNoTwin);
    for (const std::uint32_t node : nodes) {
      const std::uint64_t* excluded = level.slots_of_word(node / 64) + slot;
      if (excluded[test.state] >> node % 64 & 1) {
        send_failing(node, level.states);
        continue;
      }
      if (undecided(excluded, states) >> node % 64 & 1) {
        const std::uint32_t twin = twins_[node] = level.copy_node(node);
        level.exclude(twin, slot + test.state);
        exclude_all_but(level, node, slot, states, test.state);
        send_failing(twin, level.states);
        edges_ += level.states;
        work_ += 20 + level.slot_count / 2;
      }
      if (position == bottom) level.leaves[node] = first_leaf;
    }
    std::swap(twins_, next_twins_);
  }
}

// Merges nodes with the same leaf and children. twins_ then gives each node's survivor.
bool Circuit::merge_twins(Level& level) {
  const std::size_t before = level.node_count;
  table_.assign(std::bit_ceil(2 * before), kNoTwin);
  twins_.resize(level.capacity());
  for (std::size_t word = 0; word < level.present.size(); ++word) {
    for_each_bit(level.present[word], word, [&](std::uint32_t node) {
      const std::span<const std::uint32_t> children(level.children_of(node), level.states);
      const std::uint64_t hash =
          scramble(hash_of_list(children, level.leaves[node] * kGoldenRatio));
      std::uint32_t& twin = probe(table_, hash, [&](std::uint32_t other) {
        return other == kNoTwin ||
               (level.leaves[other] == level.leaves[node] &&
                std::mismatch(children.begin(), children.end(), level.children_of(other)).first ==
                    children.end());
      });
      if (twin != kNoTwin) return level.merge_node(node, twins_[node] = twin);
      twin = twins_[node] = node;
    });
  }
  const std::size_t merged = before - level.node_count;
  edges_ -= merged * level.states;
  work_ += 50 + before * (10 + level.states) + merged * level.slot_count;
  if (merged > 0) level.forget_unused();
  return merged > 0;
}

void Circuit::clear(Node child) {
  std::size_t position = positions_[child];
  std::ranges::fill(edit(position).leaves, 0);
  while (merge_twins(levels_[position])) {
    Level& above = edit(--position);
    for (std::size_t word = 0; word < above.present.size(); ++word) {
      for_each_bit(above.present[word], word, [&](std::uint32_t node) {
        for (std::uint32_t& next : std::span(above.children_of(node), above.states)) {
          next = twins_[next];
        }
      });
    }
  }
}

// As in a binary decision diagram (Rudell 1993): the upper nodes keep their boxes and take the
// lower variable, and the level under them is made afresh.
void Circuit::exchange(std::size_t position) {
  Level &upper = edit(position), &lower = edit(position + 1);
  Level fresh(upper.variable, upper.states);
  fresh.remembered = upper.remembered;
  fresh.slot_count = upper.slot_count;
  const std::uint32_t slot = fresh.remember(lower.variable, lower.states);
  std::vector<std::uint32_t> children(upper.capacity() * lower.states);
  for (std::size_t word = 0; word < upper.present.size(); ++word) {
    for_each_bit(upper.present[word], word, [&](std::uint32_t node) {
      const std::uint32_t* below = upper.children_of(node);
      for (std::uint32_t state = 0; state < lower.states; ++state) {
        const std::uint32_t made = children[node * lower.states + state] = fresh.add_node();
        fresh.leaves[made] = upper.leaves[node];
        for (std::uint32_t own = 0; own < upper.states; ++own) {
          fresh.children_of(made)[own] = lower.children_of(below[own])[state];
        }
        fresh.copy_box(made, upper, node);
        exclude_all_but(fresh, made, slot, lower.states, state);
      }
      upper.leaves[node] = lower.leaves[below[0]];
    });
  }
  work_ += 200 + fresh.node_count * (20 + fresh.states + fresh.slot_count);
  edges_ += (upper.node_count * lower.states + fresh.node_count * fresh.states) -
            (upper.node_count * upper.states + lower.node_count * lower.states);
  merge_twins(fresh);
  for (std::uint32_t& next : children) next = twins_[next];
  upper.variable = lower.variable;
  upper.states = lower.states;
  upper.children = std::move(children);
  lower = std::move(fresh);
  std::swap(positions_[upper.variable], positions_[lower.variable]);
}

}  // namespace pgmkit::learn::tractable
