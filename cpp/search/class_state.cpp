#include "search/class_state.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "search/arc_state.hpp"

namespace pgmkit {
namespace {

// A node in a clique of k undecided edges has 2^k families. Past this many, the largest are left
// out, bar the one that it has.
constexpr std::size_t kMostChoices = 256;
constexpr Work kWorthThreads = 20'000;

double removal_gain(const Family& family, Node parent) {
  return family.removal_gains[std::ranges::find(family.parents, parent) - family.parents.begin()];
}

// Those of `among` that come after the node and are joined to it. A hub's leaves have few edges.
NodeSet later_joined(const Pdag& graph, Node node, const NodeSet& among) {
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
std::vector<NodeSet> possible_parents(const Pdag& graph, Node child) {
  const NodeSet& neighbours = graph.neighbours(child);
  std::vector<NodeSet> cliques{{}}, sets;
  for (std::size_t next = 0; next < cliques.size(); ++next) {
    const NodeSet clique = cliques[next];
    for (const Node node :
         clique.empty() ? neighbours : later_joined(graph, clique.back(), neighbours)) {
      if (cliques.size() < kMostChoices + neighbours.size() &&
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

ClassState::ClassState(FamilyCache& cache, std::span<const std::uint32_t> experiments,
                       const Graph& dag, Worker worker)
    : cache_(&cache),
      experiments_(experiments),
      dag_(dag),
      families_(families_of(dag, cache, worker)),
      class_(dag.size()),
      spare_(dag.size()),
      choices_(dag.size()) {
  adopt(topological_order(dag_), {kNoNode, kNoNode}, worker);
}

bool ClassState::is_pinned(Node parent, Node child) const {
  const Objective& objective = cache_->objective();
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

template <class Consider>
void ClassState::list_insertions(const double& floor, Consider consider) {
  const auto has_candidate = [](const Family& family, PdagReach::Bits barred) {
    std::uint64_t any = 0;
    for (std::size_t word = 0; word < barred.size(); ++word) {
      any |= family.improving_bits[word] & ~barred[word];
    }
    return any != 0;
  };
  for (Node child = 0; child < choices_.size(); ++child) {
    for (const Family* family : choices_[child]) {
      if (family->best_gain <= floor || !has_candidate(*family, reach_.directed(child))) continue;
      const PdagReach::Bits below = reach_.given(class_, child, family->parents);
      if (!has_candidate(*family, below)) continue;
      for (const auto& [tail, gain] : family->improving) {
        if (gain > floor && !PdagReach::has(below, tail) && !family->has(tail)) {
          consider({nullptr, family, tail, gain});
        }
      }
    }
  }
}

template <class Consider>
void ClassState::list_deletions(Consider consider) const {
  for (const auto& choices : choices_) {
    for (const Family* family : choices) {
      for (std::size_t index = 0; index < family->parents.size(); ++index) {
        consider({family, nullptr, family->parents[index], family->removal_gains[index]});
      }
    }
  }
}

// The family of `tail` in a member where its arc from the child can be turned round.
const Family* ClassState::family_after_turn(const Family& gaining, Node tail) const {
  if (class_.neighbours(tail).empty()) return choices_[tail][0];
  NodeSet wanted = class_.parents(tail);
  for (const Node node : toggled(gaining.parents, gaining.child)) {
    if (std::ranges::binary_search(class_.neighbours(tail), node)) wanted = toggled(wanted, node);
  }
  for (const Family* family : choices_[tail]) {
    if (std::ranges::equal(family->parents, wanted)) return family;
  }
  return nullptr;
}

// A turn whose addition does not gain is no better than the deletion alone.
template <class Consider>
void ClassState::list_turns(const double& floor, Consider consider) {
  std::vector<double> best_removal(choices_.size(), kNoScore);
  for (Node node = 0; node < choices_.size(); ++node) {
    for (const Family* family : choices_[node]) {
      for (const double gain : family->removal_gains)
        best_removal[node] = std::max(best_removal[node], gain);
    }
  }
  for (Node child = 0; child < choices_.size(); ++child) {
    for (const Family* gaining : choices_[child]) {
      const auto try_turning = [&](Node tail, bool is_arc) {
        if (!gaining->improves_with(tail) || gaining->has(tail)) return;
        if (!is_arc && class_.is_adjacent_to_all(tail, gaining->parents)) return;  // the same class
        const Family* losing = family_after_turn(*gaining, tail);
        if (losing == nullptr) return;
        const double removal = removal_gain(*losing, child);
        if (removal + gaining->best_gain <= floor) return;
        const double gain =
            removal + std::ranges::lower_bound(gaining->improving, tail, {}, &Move::parent)->gain;
        if (gain > floor && !(is_arc && reach_.has_detour(class_, child, gaining->parents, tail))) {
          consider({losing, gaining, tail, gain});
        }
      };
      for (const Node tail : class_.children(child)) try_turning(tail, true);
      const NodeSet& neighbours = class_.neighbours(child);
      if (neighbours.size() < kHubEdges) {
        for (const Node tail : neighbours) try_turning(tail, false);
        continue;
      }
      // A hub has a family for each neighbour, so each of these pairs must cost next to nothing.
      for (const auto& [tail, gain] : gaining->improving) {
        if (gain + best_removal[tail] > floor && std::ranges::binary_search(neighbours, tail))
          try_turning(tail, false);
      }
    }
  }
}

std::optional<ClassMove> ClassState::improve(Operator kind, Worker worker,
                                             std::pair<Node, Node> banned) {
  const double tolerance = cache_->tolerance();
  for (std::vector<ClassMove> refuted;;) {
    worker.checkpoint();
    std::optional<ClassMove> best;
    double floor = tolerance;
    const auto consider = [&](const ClassMove& move) {
      if (move.gain <= floor || std::ranges::find(refuted, move) != refuted.end()) return;
      if (banned == std::pair(move.tail, move.head()) ||
          banned == std::pair(move.head(), move.tail))
        return;
      best = move;
      floor = move.gain + tolerance;
    };
    if (kind == Operator::insert) list_insertions(floor, consider);
    if (kind == Operator::remove) list_deletions(consider);
    if (kind == Operator::turn) list_turns(floor, consider);
    if (!best || apply(*best, tolerance, worker)) return best;
    refuted.push_back(*best);
  }
}

// Redirects the undecided edges connected to the move's families so that `dag` has those.
bool ClassState::find_member(const ClassMove& move, Graph& dag, NodeSet& touched) {
  bool is_member = true;
  for (const Family* family : {move.losing, move.gaining}) {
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
  for (const Family* family : {move.losing, move.gaining}) {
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
  std::vector<const Family*> changed;
  if (find_member(move, dag_, touched)) {
    const Node head = move.head();
    dag_[head] = toggled(dag_[head], move.tail);
    if (move.losing && move.gaining) dag_[move.tail] = toggled(dag_[move.tail], head);
    order = topological_order(dag_);
  }
  // Listed gains have the rounding of an update, so the families' own scores decide.
  double gain = order.size() == dag_.size() ? 0 : kNoScore;
  for (const Node node : touched) {
    if (gain == kNoScore) break;
    changed.push_back(cache_->get(node, dag_[node], worker));
    gain += changed.back()->score - families_[node]->score;
  }
  if (gain <= floor) {
    for (const Node node : touched) {
      dag_[node].assign(families_[node]->parents.begin(), families_[node]->parents.end());
    }
    return false;
  }
  for (const Family* family : changed) families_[family->child] = family;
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
    const auto is_unsettled = [&](Node other) {
      return other == changed.first || other == changed.second ||
             class_.parents(other) != spare_.parents(other);
    };
    const auto& choices = choices_[node];
    if (neighbours.empty()) {
      if (choices.size() != 1 || choices[0] != families_[node]) choices_[node] = {families_[node]};
    } else if (neighbours != spare_.neighbours(node) || is_unsettled(node) ||
               std::ranges::any_of(neighbours, is_unsettled) ||
               std::ranges::find(choices, families_[node]) == choices.end()) {
      stale.push_back(node);
    }
  }
  const Work cost = cache_->objective().scorer().work_per_family();
  worker.forking_if(stale.size() > 1 && cost * stale.size() > kWorthThreads)
      .for_each(stale.size(),
                [&](std::size_t index, Worker own) { list_choices(stale[index], own); });
}

void ClassState::list_choices(Node child, Worker worker) {
  std::vector<const Family*>& choices = choices_[child];
  choices.clear();
  for (const NodeSet& parents : possible_parents(class_, child)) {
    choices.push_back(cache_->get(child, parents, worker));
  }
  if (std::ranges::find(choices, families_[child]) == choices.end()) {
    choices.push_back(families_[child]);
  }
}

std::optional<ClassMove> ClassState::cheapest_deletion(Node a, Node b) const {
  std::optional<ClassMove> best;
  for (const auto& [tail, head] : {std::pair(a, b), std::pair(b, a)}) {
    for (const Family* family : choices_[head]) {
      const double gain = family->has(tail) ? removal_gain(*family, tail) : kNoScore;
      if (gain > (best ? best->gain + cache_->tolerance() : kNoScore)) {
        best = {family, nullptr, tail, gain};
      }
    }
  }
  return best;
}

std::size_t ClassState::undecided_turns() const {
  std::size_t count = 0;
  for (Node node = 0; node < dag_.size(); ++node) {
    count += choices_[node].size() * class_.neighbours(node).size();
  }
  return count;
}

void ClassState::trim_cache() {
  if (!cache_->is_full()) return;
  std::vector<const Family*> live = families_;
  for (const auto& choices : choices_) live.insert(live.end(), choices.begin(), choices.end());
  cache_->trim(live);
  auto next = live.begin();
  for (const Family*& family : families_) family = *next++;
  for (auto& choices : choices_) {
    for (const Family*& family : choices) family = *next++;
  }
}

}  // namespace pgmkit
