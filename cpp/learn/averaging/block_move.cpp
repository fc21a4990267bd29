// Once a block's nodes lose their parents, each heads a set of descendants. A parent set for one of
// them must avoid its own, and makes it descend from the others whose sets it meets. So the new
// graph is acyclic just if those reachabilities are, and they can be drawn first.
#include "learn/averaging/walk.hpp"

namespace pgmkit::learn::averaging {
namespace {

constexpr std::size_t kSize = Walk::kMaxBlock;

// For each member, whether it descends from the next one (1) and from the one after that (2).
using Reachability = std::array<std::uint8_t, kSize>;

constexpr auto kAcyclicReachabilities = [] {
  std::array<Reachability, 25> all{};
  std::size_t count = 0;
  for (std::uint8_t code = 0; code < 64; ++code) {
    const int a = code & 3, b = code >> 2 & 3, c = code >> 4;
    const bool has_pair = (a & 1 && b & 2) || (b & 1 && c & 2) || (c & 1 && a & 2);
    if (has_pair || (a & b & c) != 0) continue;
    all.at(count++) = {static_cast<std::uint8_t>(a), static_cast<std::uint8_t>(b),
                       static_cast<std::uint8_t>(c)};
  }
  return all;
}();

}  // namespace

void Walk::redraw_block(NodeSpan block, const MoveContext& move_context) {
  std::array<Node, kSize> members;
  std::size_t size = 0;
  for (const Node node : block) {
    if (places_[node] && !contains({members.data(), size}, node)) members[size++] = node;
  }
  for (std::size_t member = 0; member < size; ++member) {
    mark_descendants(members[member], static_cast<std::uint8_t>(1 << member),
                     {members.data(), size});
  }

  std::array<kernels::SetKinds, kSize> splits;
  std::array<std::array<math::Scaled, 4>, kSize> sums;
  sums.fill({math::Scaled::one(), {}, {}, {}});
  for (std::size_t member = 0; member < size; ++member) {
    const Candidates& candidates = move_context.candidates[members[member]];
    std::array<Candidates::Bits, kSize> below{};
    const NodeSpan parents = candidates.parents();
    for (std::size_t bit = parents.size(); bit-- > 0;) {
      const Candidates::Bits mark = marks_[parents[bit]];
      for (std::size_t head = 0; head < kSize; ++head)
        below[head] = 2 * below[head] + (mark >> head & 1);
    }
    splits[member] = {below[member], below[(member + 1) % kSize], below[(member + 2) % kSize]};
    sums[member] = move_context.sums(members[member], splits[member]);
  }
  clear_marks();

  std::array<math::Scaled, kAcyclicReachabilities.size()> weights;
  for (std::size_t index = 0; index < weights.size(); ++index) {
    const auto [a, b, c] = kAcyclicReachabilities[index];
    weights[index] = sums[0][a] * sums[1][b] * sums[2][c];
  }
  const Reachability& reachability = kAcyclicReachabilities[math::pick(
      weights.size(), math::sum_of(weights), move_context.random.uniform(),
      [&](std::size_t index) { return weights[index]; })];
  for (std::size_t member = 0; member < size; ++member) {
    const Candidates& candidates = move_context.candidates[members[member]];
    const std::size_t kind = reachability[member];
    choose(members[member],
           candidates.draw(move_context.level, splits[member], kind, sums[member][kind],
                           move_context.random.uniform()),
           candidates);
  }
}

}  // namespace pgmkit::learn::averaging
