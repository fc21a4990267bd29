#include "learn/search/parent_picker.hpp"

#include <algorithm>
#include <utility>

namespace pgmkit::learn::search {

ParentPicker::Choice ParentPicker::pick(Node child, NodeSet offered, score::Offer kind,
                                        Worker worker) const {
  std::erase_if(offered, [&](Node node) {
    return !objective_.allows(node, child) && !objective_.is_required(node, child);
  });
  std::ranges::sort(offered);
  Choice best = among(child, offered, kind, worker);
  const std::size_t limit = objective_.constraints().max_parents[child];
  const auto offer = [&](const NodeSet& parents) {
    Choice other = among(child, parents, score::Offer::family, worker);
    other.work = best.work += other.work;
    if (other.score <= best.score && best.parents.size() <= limit) return false;
    best = std::move(other);
    return true;
  };
  // Halving what is too much lets the rest make up for those that went.
  while (best.parents.size() > limit) {
    offer(without_weakest(child, best, (best.parents.size() - limit + 1) / 2, -score::kNoScore));
  }
  for (std::size_t most = best.parents.size(); most > 0;) {
    const NodeSet paying = without_weakest(child, best, most, 0);
    const std::size_t dropped = best.parents.size() - paying.size();
    if (dropped == 0 || !offer(paying)) most = dropped / 2;
  }
  for (const auto& [parent, term] : objective_.prior().by_arc[child]) {
    if (term > 0 && best.parents.size() < limit && contains(offered, parent) &&
        !contains(best.parents, parent)) {
      offer(toggled(best.parents, parent));
    }
  }
  return best;
}

// Parents that are required, or that the prior rewards, stay even if they are idle.
ParentPicker::Choice ParentPicker::among(Node child, const NodeSet& offered, score::Offer kind,
                                         Worker worker) const {
  Choice choice = chooser_.choose(child, offered, kind, worker);
  NodeSet kept = choice.parents;
  for (const Node parent : objective_.constraints().required[child]) {
    if (!contains(kept, parent)) kept = toggled(kept, parent);
  }
  for (const auto& [parent, term] : objective_.prior().by_arc[child]) {
    if (term > 0 && contains(offered, parent) && !contains(kept, parent) &&
        objective_.log_prior(child, toggled(kept, parent)) > objective_.log_prior(child, kept)) {
      kept = toggled(kept, parent);
    }
  }
  if (kept != choice.parents) {
    const Choice used = chooser_.choose(child, kept, score::Offer::family, worker);
    choice = {kept, std::vector<double>(kept.size()), used.score, choice.work + used.work};
    for (std::size_t index = 0; index < used.parents.size(); ++index) {
      const auto place = std::ranges::find(kept, used.parents[index]) - kept.begin();
      choice.worth[place] = used.worth[index];
    }
  }
  choice.score += objective_.log_prior(child, choice.parents);
  return choice;
}

// Drops up to `most` parents whose worth, with their prior, is below `least`.
NodeSet ParentPicker::without_weakest(Node child, const Choice& choice, std::size_t most,
                                      double least) const {
  const double prior = objective_.log_prior(child, choice.parents);
  std::vector<std::pair<double, Node>> ranked;
  for (std::size_t index = 0; index < choice.parents.size(); ++index) {
    const Node parent = choice.parents[index];
    const double worth =
        choice.worth[index] + prior - objective_.log_prior(child, toggled(choice.parents, parent));
    if (worth < least && !objective_.is_required(parent, child)) {
      ranked.emplace_back(worth, parent);
    }
  }
  std::ranges::sort(ranked);
  ranked.resize(std::min(most, ranked.size()));
  NodeSet kept = choice.parents;
  for (const auto& [worth, parent] : ranked) std::erase(kept, parent);
  return kept;
}

}  // namespace pgmkit::learn::search
