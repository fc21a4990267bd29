// Builds a diagram from the top. While its level is built, a node is a tuple with a slot for each
// local model that has seen a parent but not yet its own variable. The slot numbers its live
// leaves.
#include "inference/tractable/decision_diagram.hpp"

#include <optional>
#include <utility>

#include "inference/tractable/live_leaves.hpp"

namespace pgmkit::inference::tractable {
namespace {

constexpr std::uint32_t kNoSlot = UINT32_MAX;
constexpr std::size_t kBytesPerCheckpoint = 1 << 20;

// A tuple's hash is the sum of its slots times these, so it changes in step with them.
std::uint64_t hash_weight(std::uint32_t slot) { return scramble(slot + 1); }

class Compiler {
 public:
  Compiler(const std::vector<std::uint32_t>& states, NodeSpan order,
           std::span<const LocalModel> models, std::size_t max_edges, double max_bytes,
           Worker worker)
      : order_(order),
        models_(models),
        max_edges_(max_edges),
        max_bytes_(max_bytes),
        worker_(worker),
        readers_(states.size()),
        slots_(states.size(), kNoSlot),
        live_(states.size()) {
    diagram_.states = states;
    for (const Node variable : order) {
      for (const Node parent : models[variable].parents) readers_[parent].push_back(variable);
      min_edges_ += states[variable];
    }
    tuple_.resize(assign_slots());
    nodes_.number(tuple_, 0);
  }

  DecisionDiagram compile() {
    for (std::size_t index = 0; index < order_.size(); ++index) add_level(index);
    return std::move(diagram_);
  }

 private:
  struct Change {
    std::uint32_t slot;
    std::vector<std::uint32_t> renumbered;
  };

  // A free slot holds zero, which is also the number of a model's first set.
  std::uint32_t assign_slots() {
    std::vector<std::uint32_t> free;
    std::uint32_t count = 0;
    for (const Node variable : order_) {
      for (const Node reader : readers_[variable]) {
        if (slots_[reader] != kNoSlot) continue;
        if (free.empty()) free.push_back(count++);
        slots_[reader] = free.back();
        free.pop_back();
      }
      if (slots_[variable] != kNoSlot) free.push_back(slots_[variable]);
    }
    return count;
  }

  void take_memory(std::size_t bytes) {
    bytes_ += bytes;
    if (static_cast<double>(bytes_) > max_bytes_) throw DiagramTooLarge{variable_, true};
    if ((unchecked_ += bytes) < kBytesPerCheckpoint) return;
    unchecked_ = 0;
    worker_.checkpoint();
  }

  std::vector<Change> tell_readers() {
    std::vector<Change> changes;
    const std::size_t bytes_before = bytes_;
    std::size_t dropped = 0, kept = 0;
    for (const Node reader : readers_[variable_]) {
      std::optional<LiveLeaves>& live = live_[reader];
      if (live) {
        dropped += live->bytes();
      } else {
        live.emplace(models_[reader], diagram_.states, reader);
      }
      changes.push_back(
          {slots_[reader], live->observe(variable_, [&](std::size_t more) { take_memory(more); })});
      kept += live->bytes();
    }
    bytes_ = bytes_before + kept - dropped;
    return changes;
  }

  void add_level(std::size_t index) {
    variable_ = order_[index];
    const std::uint32_t states = diagram_.states[variable_], own_slot = slots_[variable_];
    const std::size_t width = nodes_.size();
    const std::size_t next_states =
        index + 1 < order_.size() ? diagram_.states[order_[index + 1]] : 0;
    if (min_edges_ > max_edges_) throw DiagramTooLarge{variable_, false};
    const std::span<const double> probabilities = models_[variable_].probabilities;
    take_memory(4 * width * (states + 1) + probabilities.size_bytes());
    Level level{variable_, states, diagram_.nodes, {probabilities.begin(), probabilities.end()},
                {},        {}};
    level.leaves.reserve(width);
    level.children.reserve(width * states);

    const std::vector<Change> changes = tell_readers();
    for (std::size_t node = 0; node < width; ++node) {
      const ListNumbering::List from = nodes_[node];
      std::ranges::copy(from, tuple_.begin());
      std::uint64_t hash = nodes_.hash(node);
      const auto set = [&](std::uint32_t slot, std::uint64_t value) {
        hash += (value - tuple_[slot]) * hash_weight(slot);
        tuple_[slot] = static_cast<std::uint32_t>(value);
      };
      level.leaves.push_back(own_slot == kNoSlot ? 0 : live_[variable_]->leaf(from[own_slot]));
      if (own_slot != kNoSlot) set(own_slot, 0);
      for (std::uint32_t state = 0; state < states; ++state) {
        for (const auto& [slot, renumbered] : changes) {
          set(slot, renumbered[std::size_t{from[slot]} * states + state]);
        }
        const std::size_t bytes_before = next_nodes_.bytes();
        level.children.push_back(next_nodes_.number(tuple_, hash));
        take_memory(next_nodes_.bytes() - bytes_before);
        if (min_edges_ + (next_nodes_.size() - 1) * next_states > max_edges_) {
          throw DiagramTooLarge{order_[index + 1], false};
        }
      }
    }

    min_edges_ += (next_nodes_.size() - 1) * next_states;
    if (live_[variable_]) bytes_ -= live_[variable_]->bytes();
    live_[variable_].reset();
    if (index > 0) bytes_ -= nodes_.bytes();
    std::swap(nodes_, next_nodes_);
    next_nodes_.clear();
    diagram_.nodes += width;
    diagram_.edges += width * states;
    diagram_.widest = std::max(diagram_.widest, width);
    diagram_.levels.push_back(std::move(level));
  }

  const NodeSpan order_;
  const std::span<const LocalModel> models_;
  const std::size_t max_edges_;
  const double max_bytes_;
  const Worker worker_;

  std::vector<std::vector<Node>> readers_;  // by variable, its children
  std::vector<std::uint32_t> slots_;
  std::vector<std::optional<LiveLeaves>> live_;

  DecisionDiagram diagram_;
  Node variable_ = 0;
  ListNumbering nodes_, next_nodes_;
  std::vector<std::uint32_t> tuple_;
  std::size_t min_edges_ = 0;  // if every level yet to be numbered had one node
  std::size_t bytes_ = 0, unchecked_ = 0;
};

}  // namespace

DecisionDiagram compile_diagram(const std::vector<std::uint32_t>& states, NodeSpan order,
                                std::span<const LocalModel> models, std::size_t max_edges,
                                double max_bytes, Worker worker) {
  return Compiler(states, order, models, max_edges, max_bytes, worker).compile();
}

}  // namespace pgmkit::inference::tractable
