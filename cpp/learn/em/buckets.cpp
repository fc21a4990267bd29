#include "learn/em/buckets.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "inference/exact/elimination_order.hpp"
#include "math/logarithms.hpp"
#include "math/multinomial.hpp"

namespace pgmkit::learn::em {
namespace {

constexpr double kCellsInOneBucket = 16;
constexpr double kTermsPerExponential = 6;

// The unknowns in the order of their elimination; empty if there is no hope.
NodeSet order_of(const Strides& strides, Worker worker) {
  NodeSet order(strides.states.size());
  std::iota(order.begin(), order.end(), 0);
  if (order.size() <= 2) return order;
  model::FactorGraph graph{strides.states, {}};
  for (std::size_t factor = 0; factor < strides.factors(); ++factor) {
    if (strides.of(factor).size() < 2) continue;
    NodeSet& scope = graph.factors.emplace_back().scope;
    for (const Strides::AxisStride& axis_stride : strides.of(factor))
      scope.push_back(axis_stride.unknown);
  }
  try {
    return inference::exact::elimination_order(graph, {}, false, worker);
  } catch (const inference::exact::TooDense&) {
    return {};
  }
}

}  // namespace

void Strides::read(const Pattern& pattern, const IncompleteRows& rows) {
  states.clear();
  strides.clear();
  starts.assign(1, 0);
  for (const Node variable : pattern.unknowns) states.push_back(rows.columns[variable].states);
  for (const Node factor : pattern.factors) {
    const NodeSet& scope = rows.scopes[factor];
    std::uint32_t stride = 1;
    for (std::size_t axis = scope.size(); axis-- > 0;) {
      if (const Node place = pattern.place_of(scope[axis]); place != kNoNode) {
        strides.push_back({place, stride});
      }
      stride *= rows.columns[scope[axis]].states;
    }
    starts.push_back(static_cast<std::uint32_t>(strides.size()));
  }
}

BucketPlan::BucketPlan(const Strides& strides, double max_terms, Worker worker) {
  const auto count = static_cast<Node>(strides.states.size());
  double joint = 1;
  for (const std::uint32_t states : strides.states) joint *= states;
  const bool is_small = joint <= kCellsInOneBucket;
  NodeSet turn_of(count);
  if (!is_small) {
    const NodeSet order = order_of(strides, worker);
    if (order.empty()) terms = std::numeric_limits<double>::infinity();
    for (Node turn = 0; turn < order.size(); ++turn) turn_of[order[turn]] = turn;
  }

  // Messages join the factors, and each waits for the earliest turn among its unknowns.
  Strides sources = strides;
  NodeSet waiting(count, kNoNode), next;
  const auto enlist = [&](std::size_t source) {
    Node turn = count;
    for (const Strides::AxisStride& axis_stride : sources.of(source))
      turn = std::min(turn, turn_of[axis_stride.unknown]);
    next.push_back(turn < count ? std::exchange(waiting[turn], source) : kNoNode);
  };
  for (std::size_t factor = 0; factor < strides.factors(); ++factor) enlist(factor);

  NodeSet axes, axis_of(count);
  for (Node turn = 0; turn < count && terms <= max_terms; ++turn) {
    if (waiting[turn] == kNoNode) continue;
    axes.clear();
    Node inputs = 0;
    for (Node source = waiting[turn]; source != kNoNode; source = next[source], ++inputs) {
      for (const Strides::AxisStride& axis_stride : sources.of(source)) {
        if (!contains(axes, axis_stride.unknown)) axes.push_back(axis_stride.unknown);
      }
    }
    std::ranges::sort(axes, std::greater<>(), [&](Node at) { return std::pair(turn_of[at], at); });
    const auto kept = static_cast<Node>(
        std::ranges::count_if(axes, [&](Node unknown) { return turn_of[unknown] > turn; }));
    words_.insert(words_.end(), {static_cast<Node>(axes.size()), kept, inputs});
    double cells = 1;
    for (Node axis = 0; axis < axes.size(); ++axis) {
      axis_of[axes[axis]] = axis;
      words_.push_back(strides.states[axes[axis]]);
      cells *= words_.back();
    }
    terms += cells * (inputs + kTermsPerExponential);
    for (Node source = waiting[turn]; source != kNoNode; source = next[source]) {
      words_.push_back(source);
      const std::size_t first = words_.size();
      words_.resize(first + axes.size());
      for (const Strides::AxisStride& axis_stride : sources.of(source)) {
        words_[first + axis_of[axis_stride.unknown]] = axis_stride.stride;
      }
    }
    for (std::uint32_t axis = kept, stride = 1; axis-- > 0; stride *= strides.states[axes[axis]]) {
      sources.strides.push_back({axes[axis], stride});
    }
    sources.starts.push_back(static_cast<std::uint32_t>(sources.strides.size()));
    enlist(sources.factors() - 1);
  }
  if (terms > max_terms) {
    terms = std::numeric_limits<double>::infinity();
    words_.clear();
  }
  words_.shrink_to_fit();
}

void BucketPass::load(const BucketPlan& plan, std::size_t factors) {
  factors_ = factors;
  buckets_.clear();
  sources_.clear();
  std::size_t indices = 0, cells = 0, messages = 0;
  for (const std::uint32_t *word = plan.words_.data(), *end = word + plan.words_.size();
       word < end;) {
    const std::uint32_t axes = word[0], kept = word[1], inputs = word[2], *states = word + 3;
    Bucket bucket{1, 1, inputs, sources_.size(), indices, cells, messages};
    for (std::uint32_t axis = 0; axis < axes; ++axis) {
      (axis < kept ? bucket.kept : bucket.summed) *= states[axis];
    }
    const std::size_t size = bucket.kept * bucket.summed;
    if (indices_.size() < indices + size * inputs) indices_.resize(indices + size * inputs);
    word = states + axes;
    for (std::uint32_t input = 0; input < inputs; ++input, word += 1 + axes, indices += size) {
      sources_.push_back(word[0]);
      std::uint32_t* const index = &indices_[indices];
      index[0] = 0;
      for (std::size_t axis = axes, done = 1; axis-- > 0; done *= states[axis]) {
        const std::uint32_t stride = word[1 + axis];
        for (std::uint32_t state = 1; state < states[axis]; ++state) {
          for (std::size_t at = 0; at < done; ++at) {
            index[state * done + at] = index[at] + state * stride;
          }
        }
      }
    }
    cells += size;
    messages += bucket.kept;
    buckets_.push_back(bucket);
  }
  if (cells_.size() < cells) cells_.resize(cells);
  if (messages_.size() < messages) messages_.resize(messages);
}

// Leaves in each bucket's cells the distribution of its summed axes given the kept ones.
double BucketPass::collect(const double* logs, NodeSpan first_cells) {
  for (const Bucket& bucket : buckets_) {
    const std::size_t size = bucket.kept * bucket.summed;
    double* cells = &cells_[bucket.first_cell];
    const std::uint32_t* index = &indices_[bucket.first_index];
    for (std::size_t input = 0; input < bucket.inputs; ++input, index += size) {
      const std::uint32_t source = sources_[bucket.first_input + input];
      const double* const from = source < factors_
                                     ? logs + first_cells[source]
                                     : &messages_[buckets_[source - factors_].first_message];
      for (std::size_t cell = 0; cell < size; ++cell) {
        cells[cell] = (input == 0 ? 0 : cells[cell]) + from[index[cell]];
      }
    }
    for (std::size_t kept = 0; kept < bucket.kept; ++kept, cells += bucket.summed) {
      messages_[bucket.first_message + kept] = math::softmax({cells, bucket.summed});
    }
  }
  return messages_[buckets_.back().first_message];
}

// A message's place is reused for the weight that comes back along it.
void BucketPass::distribute(double weight, NodeSpan first_cells, double* counts,
                            math::Variates* variates) {
  const std::size_t root = buckets_.back().first_message;
  std::fill_n(messages_.begin(), root, 0);
  messages_[root] = weight;
  for (auto bucket = buckets_.rbegin(); bucket != buckets_.rend(); ++bucket) {
    const std::size_t size = bucket->kept * bucket->summed;
    double* const cells = &cells_[bucket->first_cell];
    for (std::size_t kept = 0; kept < bucket->kept; ++kept) {
      const std::span shares(cells + kept * bucket->summed, bucket->summed);
      const double arriving = messages_[bucket->first_message + kept];
      if (variates) {
        math::draw_multinomial(arriving, shares, *variates);
      } else {
        for (double& share : shares) share *= arriving;
      }
    }
    const std::uint32_t* index = &indices_[bucket->first_index];
    for (std::size_t input = 0; input < bucket->inputs; ++input, index += size) {
      const std::uint32_t source = sources_[bucket->first_input + input];
      double* const to = source < factors_ ? counts + first_cells[source]
                                           : &messages_[buckets_[source - factors_].first_message];
      for (std::size_t cell = 0; cell < size; ++cell) to[index[cell]] += cells[cell];
    }
  }
}

}  // namespace pgmkit::learn::em
