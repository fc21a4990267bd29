// A beam search from the last variable to the first. In that direction, placing a variable shows at
// once what must be remembered for it: its parents.
#include "inference/tractable/narrow_order.hpp"

#include <cmath>
#include <tuple>
#include <unordered_set>

#include "base/random.hpp"

namespace pgmkit::inference::tractable {
namespace {

// Rules of thumb that bound the beam search's time. Widths are whole units, so that ties are exact.
constexpr double kBeamWork = 2e7, kMaxBeamWidth = 1000, kUnitsPerNat = 1 << 20;
constexpr std::size_t kMaxTried = 256;

struct Suffix {
  std::vector<Node> reversed;
  std::vector<Node> ready;  // not placed, but all their children are; the newest last
  std::vector<std::uint32_t> placed_children;
  std::uint64_t hash = 0;      // of the set placed
  std::int64_t log_width = 0;  // of its first level, in units that add exactly
  double edges = 0;
};

struct Extension {
  std::int64_t log_width;
  double edges;
  std::size_t suffix, age;  // the variable is so far from the end of `ready`

  auto rank() const { return std::tie(log_width, edges, suffix, age); }
};

}  // namespace

std::vector<Node> narrow_order(const std::vector<std::uint32_t>& states,
                               const std::vector<std::vector<Node>>& parents, Worker worker) {
  const std::size_t count = states.size();
  const auto beam_size = static_cast<std::size_t>(
      std::clamp(kBeamWork / std::pow(static_cast<double>(count), 2), 1.0, kMaxBeamWidth));
  std::vector<std::uint32_t> children(count, 0);
  std::vector<std::int64_t> log_states;
  for (Node variable = 0; variable < count; ++variable) {
    log_states.push_back(std::llround(std::log(states[variable]) * kUnitsPerNat));
    for (const Node parent : parents[variable]) ++children[parent];
  }
  std::vector<Suffix> beam(1);
  beam[0].placed_children.resize(count);
  for (Node variable = 0; variable < count; ++variable) {
    if (children[variable] == 0) beam[0].ready.push_back(variable);
  }

  std::vector<Extension> extensions;
  const auto later = [](const Extension& a, const Extension& b) { return b.rank() < a.rank(); };
  while (beam[0].reversed.size() < count) {
    worker.checkpoint();
    extensions.clear();
    for (std::size_t index = 0; index < beam.size(); ++index) {
      const Suffix& suffix = beam[index];
      for (std::size_t age = 0; age < std::min(suffix.ready.size(), kMaxTried); ++age) {
        const Node variable = suffix.ready.rbegin()[static_cast<std::ptrdiff_t>(age)];
        std::int64_t log_width = suffix.log_width - (children[variable] ? log_states[variable] : 0);
        for (const Node parent : parents[variable]) {
          if (suffix.placed_children[parent] == 0) log_width += log_states[parent];
        }
        const double width = std::exp(static_cast<double>(log_width) / kUnitsPerNat);
        extensions.push_back({log_width, suffix.edges + width * states[variable], index, age});
      }
    }

    std::vector<Suffix> next;
    std::unordered_set<std::uint64_t> sets;
    std::ranges::make_heap(extensions, later);
    for (; !extensions.empty() && next.size() < beam_size; extensions.pop_back()) {
      std::ranges::pop_heap(extensions, later);
      const Extension& extension = extensions.back();
      Suffix& shorter = beam[extension.suffix];
      const auto age = static_cast<std::ptrdiff_t>(extension.age);
      const Node variable = shorter.ready.rbegin()[age];
      const std::uint64_t hash = shorter.hash + scramble(variable + 1);
      if (!sets.insert(hash).second) continue;
      Suffix& longer = next.emplace_back(beam_size == 1 ? std::move(shorter) : Suffix(shorter));
      longer.reversed.push_back(variable);
      longer.ready.erase(longer.ready.end() - 1 - age);
      for (const Node parent : parents[variable]) {
        if (++longer.placed_children[parent] == children[parent]) longer.ready.push_back(parent);
      }
      longer.hash = hash;
      longer.log_width = extension.log_width;
      longer.edges = extension.edges;
    }
    beam = std::move(next);
  }
  return {beam[0].reversed.rbegin(), beam[0].reversed.rend()};
}

}  // namespace pgmkit::inference::tractable
