#include "learn/tractable/first_orders.hpp"

#include <algorithm>
#include <cmath>

namespace pgmkit::learn::tractable {
namespace {

constexpr int kArrangingSweeps = 10;  // a rule of thumb
constexpr double kJitter = 0.3;       // makes first orders differ; a rule of thumb

Node choose_root(const Affinity& affinity, Random* random) {
  Node root = 0;
  double most = 0;
  for (Node one = 0; one < affinity.size(); ++one) {
    double total = 0;
    for (Node other = 0; other < affinity.size(); ++other) total += affinity(one, other);
    // Each wins in proportion to its total.
    if (random != nullptr) total /= -std::log1p(-random->uniform());
    if (total > most) {
      most = total;
      root = one;
    }
  }
  return root;
}

}  // namespace

// Prim's algorithm, whose order of discovery has parents before their children.
std::vector<Node> tree_walk(const Affinity& affinity, Random* random) {
  const std::size_t size = affinity.size();
  std::vector<Node> found = {choose_root(affinity, random)}, waiting(size), parents(size, found[0]);
  std::iota(waiting.begin(), waiting.end(), 0);
  std::erase(waiting, found[0]);
  std::vector<double> links(size);
  while (!waiting.empty()) {
    for (const Node other : waiting) {
      double weight = affinity(found.back(), other);
      if (random != nullptr && weight > 0) weight *= 1 + kJitter * random->uniform();
      if (weight <= links[other]) continue;
      links[other] = weight;
      parents[other] = found.back();
    }
    const auto next = std::ranges::max_element(waiting, {}, [&](Node one) { return links[one]; });
    found.push_back(*next);
    waiting.erase(next);
  }

  std::vector<std::size_t> sizes(size, 1);
  std::vector<NodeSet> branches(size);
  for (std::size_t index = size; index-- > 1;) {
    sizes[parents[found[index]]] += sizes[found[index]];
    branches[parents[found[index]]].push_back(found[index]);
  }
  // Parts that are unrelated to the rest hang from the root, and come last.
  const auto lateness = [&](Node top) { return std::pair(links[top] == 0, sizes[top]); };
  std::vector<Node> order, stack = {found[0]};
  while (!stack.empty()) {
    order.push_back(stack.back());
    stack.pop_back();
    NodeSet& below = branches[order.back()];
    std::ranges::stable_sort(below, std::greater{}, lateness);
    stack.insert(stack.end(), below.begin(), below.end());
  }
  return order;
}

std::vector<Node> arranged(std::vector<Node> order, const Affinity& affinity, Worker worker) {
  const std::size_t size = order.size();
  const auto weight = [&](Node one, Node other) { return double{std::sqrt(affinity(one, other))}; };
  // What a step to the right would add: the weight to the left less the weight to the right.
  std::vector<double> pulls(size);
  for (std::size_t left = 0; left < size; ++left) {
    for (std::size_t right = left + 1; right < size; ++right) {
      pulls[order[left]] -= weight(order[left], order[right]);
      pulls[order[right]] += weight(order[left], order[right]);
    }
  }
  for (int sweep = 0; sweep < kArrangingSweeps; ++sweep) {
    for (Node mover = 0; mover < size; ++mover) {
      worker.checkpoint();
      auto at = std::ranges::find(order, mover) - order.begin(), best = at;
      double least = 0;
      for (const int way : {-1, 1}) {
        double change = 0, pull = way * pulls[mover];
        for (auto place = at + way; place >= 0 && place < std::ssize(order); place += way) {
          const Node passed = order.begin()[place];
          pull += 2 * weight(mover, passed);
          change += pull - way * pulls[passed];
          if (change >= least) continue;
          least = change;
          best = place;
        }
      }
      for (const int way = best > at ? 1 : -1; at != best; at += way) {
        Node& passed = order.begin()[at + way];
        pulls[mover] += 2 * way * weight(mover, passed);
        pulls[passed] -= 2 * way * weight(mover, passed);
        std::swap(order.begin()[at], passed);
      }
    }
  }
  return order;
}

std::vector<Node> obeying_rules(NodeSpan order, const Affinity& affinity, const Sample& sample) {
  std::vector<Node> result, stack;
  std::vector<bool> is_met(order.size());
  for (const Node next : order) {
    if (!is_met[next]) stack.push_back(next);
    while (!stack.empty()) {
      const Node child = stack.back();
      is_met[child] = true;
      const auto parent = std::ranges::find_if(order, [&](Node other) {
        return !is_met[other] && !sample.allows(child, other) && affinity(child, other) > 0 &&
               sample.allows(other, child);
      });
      if (parent != order.end()) {
        stack.push_back(*parent);
      } else {
        result.push_back(child);
        stack.pop_back();
      }
    }
  }
  return result;
}

}  // namespace pgmkit::learn::tractable
