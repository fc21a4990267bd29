#include "learn/averaging/order_sums.hpp"

namespace pgmkit::learn::averaging {
namespace {

using Direction = SubsetBlocks::Direction;

// For each thread and child, the sums of its parent sets in one block.
auto scratch_for(SubsetBlocks blocks, Worker worker) {
  return std::vector(worker.thread_count(), std::vector<std::vector<math::Scaled>>(blocks.nodes));
}

}  // namespace

OrderSums::OrderSums(std::span<FamilyWeights> families, const Report& report, Worker worker)
    : families_(families), blocks_(families.size()) {
  heads_.reserve(only(blocks_.nodes));
  for (Mask block = 0; block < blocks_.count(); ++block) {
    worker.checkpoint();
    heads_.resize(heads_.size() + blocks_.size());
  }
  heads_[0] = math::Scaled::one();
  auto scratch = scratch_for(blocks_, worker);
  blocks_.sweep(Direction::upwards, report, worker,
                [&](Mask block, Worker member) { sum_heads_in(block, scratch[member.index()]); });
}

void OrderSums::sum_heads_in(Mask block, std::vector<std::vector<math::Scaled>>& sums) {
  math::Scaled* heads = &heads_[block];
  for_each_member(block, [&](Node last) {
    const Mask before = block - only(last);
    families_[last].sum_within_block(before, sums[0]);
    for (Mask low = 0; low < blocks_.size(); ++low)
      heads[low] += heads_[before + low] * sums[0][low];
  });
  for (Node last = 0; last < blocks_.low_bits; ++last) {
    families_[last].sum_within_block(block, sums[last]);
  }
  for (Mask low = 0; low < blocks_.size(); ++low) {
    math::Scaled sum = heads[low];
    for_each_member(
        low, [&](Node last) { sum += heads[low - only(last)] * sums[last][low - only(last)]; });
    heads[low] = sum.normalised();
  }
}

void OrderSums::sum_tails(double negligible, const Report& report, Worker worker) {
  tails_.resize(blocks_.count());
  auto scratch = scratch_for(blocks_, worker);
  blocks_.sweep(Direction::downwards, report, worker, [&](Mask block, Worker member) {
    sum_tails_in(block, negligible, scratch[member.index()]);
  });
}

void OrderSums::sum_tails_in(Mask block, double negligible,
                             std::vector<std::vector<math::Scaled>>& sums) {
  std::vector<math::Scaled>& tails = tails_[blocks_.number(block)];
  const Mask outside = blocks_.high(blocks_.everything()) - block;
  if (outside == 0) {
    tails.resize(blocks_.size());
    tails.back() = math::Scaled::one();
  }
  for_each_member(outside, [&](Node next) {
    const std::vector<math::Scaled>& later = tails_[blocks_.number(block + only(next))];
    if (later.empty()) return;
    tails.resize(blocks_.size());
    families_[next].sum_within_block(block, sums[0]);
    for (Mask low = 0; low < blocks_.size(); ++low) tails[low] += later[low] * sums[0][low];
  });
  if (tails.empty()) return;

  for (Node next = 0; next < blocks_.low_bits; ++next) {
    families_[next].sum_within_block(block, sums[next]);
  }
  bool matters = false;
  for (Mask low = blocks_.size(); low-- > 0;) {
    math::Scaled sum = tails[low];
    for_each_member(blocks_.low(~low),
                    [&](Node next) { sum += tails[low + only(next)] * sums[next][low]; });
    tails[low] = sum.normalised();
    if (probability(block + low) < negligible) tails[low] = {};
    matters |= !tails[low].is_zero();
  }
  if (!matters) tails = std::vector<math::Scaled>();
}

double OrderSums::probability(Mask set) const {
  const std::vector<math::Scaled>& tails = tails_[blocks_.number(set)];
  return tails.empty() ? 0 : (heads_[set] * tails[blocks_.low(set)] / total()).to_double();
}

void OrderSums::credit_families(const Report& report, Worker worker) {
  blocks_.sweep(Direction::downwards, report, worker, [&](Mask block, Worker) {
    if (tails_[blocks_.number(block)].empty()) return;
    const math::Scaled inverse_total = math::Scaled::one() / total();
    std::vector<math::Scaled> rates;
    for_each_member(blocks_.everything() - block, [&](Node child) {
      const std::vector<math::Scaled>& later = tails_[blocks_.number(block + only(child))];
      if (later.empty()) return;
      rates.assign(blocks_.size(), {});
      for (Mask low = 0; low < blocks_.size(); ++low) {
        if (low & only(child)) continue;
        rates[low] = heads_[block + low] * later[blocks_.low(low + only(child))] * inverse_total;
      }
      families_[child].credit_block(block, rates);
    });
  });
}

OrderSums::Draw OrderSums::draw(Random& random) const {
  Draw drawn{std::vector<Node>(blocks_.nodes), std::vector<Mask>(blocks_.nodes)};
  for (Mask set = blocks_.everything(); set != 0;) {
    const auto weight_as_last = [&](std::size_t node) {
      const Mask before = set & ~only(static_cast<Node>(node));
      return before == set ? math::Scaled{} : heads_[before] * families_[node].sum_within(before);
    };
    const auto last =
        static_cast<Node>(math::pick(blocks_.nodes, heads_[set], random.uniform(), weight_as_last));
    set -= only(last);
    drawn.order[static_cast<std::size_t>(std::popcount(set))] = last;
    drawn.parents[last] = families_[last].draw(set, std::nullopt, random.uniform()).value();
  }
  return drawn;
}

}  // namespace pgmkit::learn::averaging
