#include "learn/score/parent_sets.hpp"

#include <numeric>

namespace pgmkit::learn::score {
namespace {

// A trie of sorted sets.
class SetTrie {
 public:
  bool has_subset_of(NodeSpan set, std::size_t at = 0) const {
    if (entries_[at].ends_set) return true;
    for (std::size_t next = entries_[at].first_child; next != 0; next = entries_[next].sibling) {
      const auto member = std::ranges::find(set, entries_[next].node);
      if (member != set.end() && has_subset_of({member + 1, set.end()}, next)) return true;
    }
    return false;
  }

  void insert(NodeSpan set) {
    std::size_t at = 0;
    for (const Node node : set) {
      std::size_t next = entries_[at].first_child;
      while (next != 0 && entries_[next].node != node) next = entries_[next].sibling;
      if (next == 0) {
        next = entries_.size();
        entries_.push_back({node, false, 0, entries_[at].first_child});
        entries_[at].first_child = next;
      }
      at = next;
    }
    entries_[at].ends_set = true;
  }

 private:
  struct Entry {
    Node node;
    bool ends_set;
    std::size_t first_child, sibling;  // 0 for none
  };
  std::vector<Entry> entries_ = {{kNoNode, false, 0, 0}};
};

}  // namespace

void ParentSetList::add(NodeSpan parents, double score) {
  scores_.push_back(score);
  nodes_.insert(nodes_.end(), parents.begin(), parents.end());
  starts_.push_back(nodes_.size());
}

ParentSetList ParentSetList::ranked(bool prune, Worker worker) const {
  std::vector<std::pair<double, std::size_t>> order(size());
  for (std::size_t index = 0; index < size(); ++index) order[index] = {scores_[index], index};
  std::size_t steps = 0;
  const auto keep_listening = [&] {
    if (++steps % 4096 == 0) worker.checkpoint();
  };
  std::ranges::sort(order, [&](const auto& left, const auto& right) {
    keep_listening();
    if (left.first != right.first) return left.first > right.first;
    const NodeSpan first = parents(left.second), second = parents(right.second);
    if (first.size() != second.size()) return first.size() < second.size();
    return std::ranges::lexicographical_compare(first, second);
  });
  ParentSetList result;
  SetTrie kept;
  for (const auto& [score, index] : order) {
    keep_listening();
    if (prune && kept.has_subset_of(parents(index))) continue;
    if (prune) kept.insert(parents(index));
    result.add(parents(index), score);
  }
  return result;
}

ParentSets ranked(const ParentSets& sets, bool prune, Worker worker) {
  ParentSets result(sets.size());
  worker.for_each(sets.size(), [&](std::size_t child, Worker member) {
    result[child] = sets[child].ranked(prune, member);
  });
  return result;
}

}  // namespace pgmkit::learn::score
