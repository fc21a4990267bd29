#include "learn/score/routing_scorer.hpp"

#include <algorithm>
#include <utility>

namespace pgmkit::learn::score {
namespace {

// A part that speaks in the whole problem's numbers.
class Renumbered {
 public:
  Renumbered(ScorerPart part, std::size_t node_count, Worker worker)
      : part_(std::move(part)), own_number_(node_count, kNoNode), scratch_(worker.thread_count()) {
    for (Node own = 0; own < part_.nodes.size(); ++own) own_number_[part_.nodes[own]] = own;
  }

  bool has(Node node) const { return own_number_[node] != kNoNode; }
  bool has_all(NodeSpan nodes) const {
    return std::ranges::all_of(nodes, [&](Node node) { return has(node); });
  }

  Work work_per_family() const { return part_.scorer ? part_.scorer->work_per_family() : 0; }

  bool is_approximate() const { return part_.scorer && part_.scorer->is_approximate(); }
  bool has_weak_bounds() const { return part_.scorer && part_.scorer->has_weak_bounds(); }

  double score(Node child, NodeSpan parents, Worker worker) {
    if (!part_.scorer) return 0;
    return part_.scorer->score(own_number_[child], renumber(parents, worker), worker);
  }

  double bound_supersets(Node child, NodeSpan parents, Worker worker) {
    if (!has_all(parents)) return kNoScore;
    if (!part_.scorer) return 0;
    return part_.scorer->bound_supersets(own_number_[child], renumber(parents, worker), worker);
  }

  LocalScorer::Outcome score_neighbours(const NeighbourRequest& request, std::span<double> scores,
                                        Worker worker) {
    const NodeSet& nodes = part_.nodes;
    if (!part_.scorer) {
      for (const Node node : nodes) {
        if (request.may_add[node] || contains(request.parents, node)) scores[node] = 0;
      }
      return {0, nodes.size()};
    }
    Scratch& own = scratch_[worker.index()];
    own.may_add.clear();
    own.scores.clear();
    for (const Node node : nodes) {
      own.may_add.push_back(request.may_add[node]);
      own.scores.push_back(scores[node]);
    }
    NeighbourRequest renumbered = request;
    renumbered.child = own_number_[request.child];
    renumbered.parents = renumber(request.parents, worker);
    renumbered.may_add = own.may_add;
    const auto outcome = part_.scorer->score_neighbours(renumbered, own.scores, worker);
    for (Node index = 0; index < nodes.size(); ++index) scores[nodes[index]] = own.scores[index];
    return outcome;
  }

 private:
  struct alignas(128) Scratch {
    NodeSet parents;
    std::vector<std::uint8_t> may_add;
    std::vector<double> scores;
  };

  NodeSpan renumber(NodeSpan parents, Worker worker) {
    NodeSet& renumbered = scratch_[worker.index()].parents;
    renumbered.clear();
    for (const Node parent : parents) renumbered.push_back(own_number_[parent]);
    return renumbered;
  }

  ScorerPart part_;
  std::vector<Node> own_number_;
  std::vector<Scratch> scratch_;
};

class RoutingScorer final : public LocalScorer {
 public:
  RoutingScorer(std::vector<ScorerPart> parts, std::vector<Route> routes, Worker worker)
      : routes_(std::move(routes)) {
    for (ScorerPart& part : parts) parts_.emplace_back(std::move(part), routes_.size(), worker);
  }

  std::size_t node_count() const override { return routes_.size(); }

  Work work_per_family() const override {
    Work sum = 0;
    for (const Route& route : routes_) {
      sum += parts_[route.fallback.value_or(route.preferred)].work_per_family();
    }
    return sum / routes_.size();
  }

  bool is_approximate() const override {
    return std::ranges::any_of(parts_, &Renumbered::is_approximate);
  }
  bool has_weak_bounds() const override {
    return std::ranges::any_of(parts_, &Renumbered::has_weak_bounds);
  }

  double score(Node child, NodeSpan parents, Worker worker) override {
    const Route& route = routes_[child];
    Renumbered& preferred = parts_[route.preferred];
    if (preferred.has_all(parents)) return preferred.score(child, parents, worker);
    return route.fallback ? parts_[*route.fallback].score(child, parents, worker) : kNoScore;
  }

  Outcome score_neighbours(const NeighbourRequest& request, std::span<double> scores,
                           Worker worker) override {
    const Route& route = routes_[request.child];
    Renumbered& preferred = parts_[route.preferred];
    if (preferred.has_all(request.parents)) {
      Outcome outcome = preferred.score_neighbours(request, scores, worker);
      if (route.fallback) outcome.work += score_crossings(request, outcome.score, scores, worker);
      return outcome;
    }
    Outcome outcome{kNoScore, 0};
    if (route.fallback) outcome = parts_[*route.fallback].score_neighbours(request, scores, worker);
    // Without its only outsider, the family goes back to the preferred part.
    const auto is_outsider = [&](Node parent) { return !preferred.has(parent); };
    if (request.with_removals && std::ranges::count_if(request.parents, is_outsider) == 1) {
      const Node outsider = *std::ranges::find_if(request.parents, is_outsider);
      scores[outsider] = preferred.score(request.child, toggled(request.parents, outsider), worker);
      outcome.work += preferred.work_per_family();
    }
    return outcome;
  }

  double bound_supersets(Node child, NodeSpan parents, Worker worker) override {
    const Route& route = routes_[child];
    const double bound = parts_[route.preferred].bound_supersets(child, parents, worker);
    if (!route.fallback) return bound;
    return std::max(bound, parts_[*route.fallback].bound_supersets(child, parents, worker));
  }

 private:
  // The additions that take a family from its preferred part to its fallback.
  Work score_crossings(NeighbourRequest request, double present, std::span<double> scores,
                       Worker worker) {
    const Route& route = routes_[request.child];
    NodeSet crossing;
    std::vector<std::uint8_t> may_add(node_count());
    for (Node node = 0; node < node_count(); ++node) {
      may_add[node] = request.may_add[node] && !parts_[route.preferred].has(node);
      if (may_add[node]) crossing.push_back(node);
    }
    if (crossing.empty()) return 0;
    Renumbered& fallback = parts_[*route.fallback];
    request.may_add = may_add;
    if (request.min_gain != kNoScore) {
      // The fallback measures gains from its own score of the family.
      const double its_own = fallback.score(request.child, request.parents, worker);
      request.min_gain = its_own == kNoScore ? kNoScore : request.min_gain + present - its_own;
    }
    std::vector<double> crossed(scores.begin(), scores.end());
    const Work work = fallback.score_neighbours(request, crossed, worker).work;
    for (const Node node : crossing) scores[node] = crossed[node];
    return work + fallback.work_per_family();
  }

  std::vector<Renumbered> parts_;
  const std::vector<Route> routes_;
};

}  // namespace

std::unique_ptr<LocalScorer> make_routing_scorer(std::vector<ScorerPart> parts,
                                                 std::vector<Route> routes, Worker worker) {
  return std::make_unique<RoutingScorer>(std::move(parts), std::move(routes), worker);
}

}  // namespace pgmkit::learn::score
