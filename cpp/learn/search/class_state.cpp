#include "learn/search/class_state.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "learn/search/arc_state.hpp"

namespace pgmkit::learn::search {
namespace {

// A node in a clique of k undecided edges has 2^k families. Past this many, the largest are left
// out, bar the one that it has.
constexpr std::size_t kMaxChoices = 256;
constexpr score::Work kWorthThreads = 20'000;

// Those of `among` that come after the node and are joined to it. A hub's leaves have few edges.
NodeSet later_joined(const graph::Pdag& graph, Node node, const NodeSet& among) {
  NodeSet found;
  for (const NodeSet* side :
       {&graph.parents(node), &graph.children(node), &graph.neighbours(node)}) {
    for (const Node other : *side) {
      if (other > node && std::ranges::binary_search(among, other)) found.push_back(other);
    }
  }
  std::ranges::sort(found);
  return found;
}

// The node's parent sets in the members, smallest first. Its undirected edges may bring it any
// clique that closes no directed triangle (Fang & He 2020).
std::vector<NodeSet> parent_sets_in_class(const graph::Pdag& graph, Node child) {
  const NodeSet& neighbours = graph.neighbours(child);
  std::vector<NodeSet> cliques{{}}, sets;
  for (std::size_t next = 0; next < cliques.size(); ++next) {
    const NodeSet clique = cliques[next];
    for (const Node node :
         clique.empty() ? neighbours : later_joined(graph, clique.back(), neighbours)) {
      if (cliques.size() < kMaxChoices + neighbours.size() &&
          graph.is_adjacent_to_all(node, clique)) {
        cliques.push_back(toggled(clique, node));
      }
    }
    const auto closes_triangle = [&](Node member) {
      return std::ranges::any_of(graph.parents(member), [&](Node above) {
        return !contains(clique, above) && std::ranges::binary_search(neighbours, above);
      });
    };
    if (std::ranges::any_of(clique, closes_triangle)) continue;
    std::ranges::merge(graph.parents(child), clique, std::back_inserter(sets.emplace_back()));
  }
  return sets;
}

}  // namespace

ClassState::ClassState(score::FamilyCache& cache, std::span<const std::uint32_t> experiments,
                       const Graph& dag, Worker worker)
    : cache_(&cache),
      experiments_(experiments),
      dag_(dag),
      families_(families_of(dag, cache, worker)),
      class_(dag.size()),
      spare_(dag.size()),
      choices_(dag.size()) {
  adopt(graph::topological_order(dag_), {kNoNode, kNoNode}, worker);
}

bool ClassState::is_pinned(Node parent, Node child) const {
  const score::Objective& objective = cache_->objective();
  const auto prior_of = [&](Node tail, Node head) {
    const auto& terms = objective.prior().by_arc[head];
    const auto term = std::ranges::find(terms, tail, &std::pair<Node, double>::first);
    return term == terms.end() ? 0 : term->second;
  };
  const auto& limits = objective.constraints().max_parents;
  return experiments_[parent] != experiments_[child] || limits[parent] != limits[child] ||
         !objective.allows(child, parent) || objective.is_required(parent, child) ||
         prior_of(parent, child) != prior_of(child, parent);
}

// Redirects the undecided edges connected to the move's families so that `dag` has those.
bool ClassState::find_member(const ClassMove& move, Graph& dag, NodeSet& touched) {
  bool is_member = true;
  for (const score::Family* family : {move.losing, move.gaining}) {
    if (family == nullptr) continue;
    touched.push_back(family->child);
    is_member &= family == families_[family->child];
  }
  if (is_member) return true;
  std::vector<std::uint8_t> is_touched(dag.size());
  for (const Node node : touched) is_touched[node] = true;
  for (std::size_t next = 0; next < touched.size(); ++next) {
    for (const Node node : class_.neighbours(touched[next])) {
      if (!std::exchange(is_touched[node], true)) touched.push_back(node);
    }
  }
  spare_ = class_;
  for (const score::Family* family : {move.losing, move.gaining}) {
    if (family == nullptr) continue;
    const Node child = family->child;
    for (const Node node : class_.neighbours(child)) {
      family->has(node) ? spare_.orient(node, child) : spare_.orient(child, node);
    }
  }
  // The given parents are cliques, so they make no v-structure, but their children's might.
  if (!spare_.extend(touched, dag).empty()) return false;
  return std::ranges::all_of(touched, [&](Node node) {
    return std::ranges::all_of(dag[node], [&](Node parent) {
      return contains(class_.parents(node), parent) || class_.is_adjacent_to_all(parent, dag[node]);
    });
  });
}

bool ClassState::apply(const ClassMove& move, double floor, Worker worker) {
  NodeSet touched;
  std::vector<Node> order;
  std::vector<const score::Family*> changed;
  if (find_member(move, dag_, touched)) {
    const Node head = move.head();
    dag_[head] = toggled(dag_[head], move.tail);
    if (move.losing && move.gaining) dag_[move.tail] = toggled(dag_[move.tail], head);
    order = graph::topological_order(dag_);
  }
  // Listed gains have the rounding of an update, so the families' own scores decide.
  double gain = order.size() == dag_.size() ? 0 : score::kNoScore;
  for (const Node node : touched) {
    if (gain == score::kNoScore) break;
    changed.push_back(cache_->get(node, dag_[node], worker));
    gain += changed.back()->score - families_[node]->score;
  }
  if (gain <= floor) {
    for (const Node node : touched) {
      dag_[node].assign(families_[node]->parents.begin(), families_[node]->parents.end());
    }
    return false;
  }
  for (const score::Family* family : changed) families_[family->child] = family;
  adopt(order, {move.tail, move.head()}, worker);
  return true;
}

// Finds the class of dag_, and scores the families of the nodes whose surroundings have changed.
void ClassState::adopt(const std::vector<Node>& order, std::pair<Node, Node> changed,
                       Worker worker) {
  std::swap(class_, spare_);
  class_.assign_class(dag_, [&](Node parent, Node child) { return is_pinned(parent, child); });
  reach_.reset(class_, order);
  std::vector<Node> stale;
  for (Node node = 0; node < dag_.size(); ++node) {
    const NodeSet& neighbours = class_.neighbours(node);
    const auto is_dirty = [&](Node other) {
      return other == changed.first || other == changed.second ||
             class_.parents(other) != spare_.parents(other);
    };
    const auto& choices = choices_[node];
    if (neighbours.empty()) {
      if (choices.size() != 1 || choices[0] != families_[node]) choices_[node] = {families_[node]};
    } else if (neighbours != spare_.neighbours(node) || is_dirty(node) ||
               std::ranges::any_of(neighbours, is_dirty) ||
               std::ranges::find(choices, families_[node]) == choices.end()) {
      stale.push_back(node);
    }
  }
  const score::Work cost = cache_->objective().scorer().work_per_family();
  worker.forking_if(stale.size() > 1 && cost * stale.size() > kWorthThreads)
      .for_each(stale.size(),
                [&](std::size_t index, Worker own) { list_choices(stale[index], own); });
}

void ClassState::list_choices(Node child, Worker worker) {
  std::vector<const score::Family*>& choices = choices_[child];
  choices.clear();
  for (const NodeSet& parents : parent_sets_in_class(class_, child)) {
    choices.push_back(cache_->get(child, parents, worker));
  }
  if (std::ranges::find(choices, families_[child]) == choices.end()) {
    choices.push_back(families_[child]);
  }
}

void ClassState::trim_cache() {
  cache_->trim_to([&](const score::FamilyCache::Keep& keep) {
    keep(families_);
    for (auto& choices : choices_) keep(choices);
  });
}

}  // namespace pgmkit::learn::search
