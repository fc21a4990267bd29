// The seam between data and searches: the score of one family, or of all its neighbours.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <span>

#include "base/node.hpp"
#include "base/run.hpp"

namespace pgmkit::learn::score {

inline constexpr double kNoScore = -std::numeric_limits<double>::infinity();

// Effort, estimated from counts of operations and never from the clock. A unit is about a
// nanosecond.
using Work = std::uint64_t;

// Only a scorer made for a search scores neighbours, which takes some preparation. Families without
// parents may need none at all.
enum class Use { no_parents, few_families, search };

struct NeighbourRequest {
  Node child;
  NodeSpan parents;
  std::span<const std::uint8_t> may_add;  // by node; false for the child and its parents
  double min_gain;                        // additions that gain less may be left out
  bool with_removals = true;              // if false, the entries of the parents may be left out
};

// The size of a job that scores every allowed family.
struct EnumerationPlan {
  double families;
  std::size_t max_parents;
  bool prunes;  // whether it skips the families that bound_supersets rules out
  double max_bytes;
};

// Safe to call from all of a run's threads. score_neighbours gives a family itself the
// very score that `score` does, and its neighbours theirs up to rounding.
class LocalScorer {
 public:
  struct Outcome {
    double score;
    Work work;
  };

  virtual ~LocalScorer() = default;

  virtual std::size_t node_count() const = 0;

  // What scoring one family from scratch costs.
  virtual Work work_per_family() const = 0;

  // Whether its scores only approximate a likelihood, so that the last few nats mean little.
  virtual bool is_approximate() const { return false; }
  // Whether bound_supersets rules out so little that an enumeration must score nearly everything.
  virtual bool has_weak_bounds() const { return is_approximate(); }

  virtual double score(Node child, NodeSpan parents, Worker worker) = 0;

  // Scores the family, and sets scores[x] to its score without the parent x or with x added.
  // Other entries are left as they are.
  virtual Outcome score_neighbours(const NeighbourRequest& request, std::span<double> scores,
                                   Worker worker) = 0;

  // At least the score of this family, and of every family that has these parents and more.
  virtual double bound_supersets(Node, NodeSpan, Worker) { return -kNoScore; }

  // A scorer with the same scores that is quicker at this job, or null. It may borrow this one.
  virtual std::unique_ptr<LocalScorer> for_enumeration(const EnumerationPlan&, Worker) {
    return nullptr;
  }
  virtual Work work_per_listed_family() const { return work_per_family(); }

 protected:
  // score_neighbours, for a scorer to which a batch is no cheaper.
  Outcome score_one_by_one(const NeighbourRequest& request, std::span<double> scores,
                           Worker worker) {
    Work work = 0;
    for (Node node = 0; node < node_count(); ++node) {
      if (request.may_add[node] || (request.with_removals && contains(request.parents, node))) {
        scores[node] = score(request.child, toggled(request.parents, node), worker);
        work += work_per_family();
      }
    }
    return {score(request.child, request.parents, worker), work};
  }
};

}  // namespace pgmkit::learn::score
