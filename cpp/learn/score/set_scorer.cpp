#include "learn/score/set_scorer.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>

#include "base/hash_table.hpp"
#include "base/random.hpp"
#include "count/subset_walk.hpp"
#include "learn/score/cell_term.hpp"

namespace pgmkit::learn::score {
namespace {

// With more columns, few parents fit, and counting all of a family's additions at once is faster.
constexpr std::size_t kMaxColumns = 40;

class SetScorer final : public LocalScorer {
 public:
  struct Slot {
    std::atomic<count::ColumnMask> key = 0;  // the set plus one, or 0 if free
    Fixed sum = 0;
    std::uint32_t occupied = 0;
  };

  SetScorer(const count::Table& table, TableScore score, TableBounds& bounds, LocalScorer& fallback,
            std::size_t capacity)
      : table_(table),
        score_(score),
        bounds_(bounds),
        fallback_(fallback),
        scale_(table),
        slots_(capacity) {}

  template <class Count>
  void fill(count::SetLimits limits, Worker worker) {
    struct alignas(128) Own {
      CellTerms terms;
    };
    std::vector<Own> own(worker.thread_count(), {scale_});
    count::walk_sets<Count>(
        table_, limits,
        [&](count::ColumnMask set, double cells, std::span<const Count> counts, Worker member) {
          CellTerm& term = own[member.index()].terms.with_prior(score_.joint_prior(cells, 1));
          Fixed sum = 0;
          for (const Count count : counts) sum += term(count);
          Slot& slot = probe(slots_, home_of(set), [&](Slot& tried) {
            count::ColumnMask free = 0;
            return tried.key.compare_exchange_strong(free, set + 1);
          });
          slot.sum = sum;
          slot.occupied = static_cast<std::uint32_t>(counts.size());
        },
        worker);
  }

  std::size_t node_count() const override { return table_.column_count(); }
  Work work_per_family() const override { return 50; }

  double score(Node child, NodeSpan parents, Worker worker) override {
    const Shape shape = shape_of(parents);
    const double known = look_up(child, shape);
    return std::isnan(known) ? fallback_.score(child, parents, worker) : known;
  }

  Outcome score_neighbours(const NeighbourRequest& request, std::span<double> scores,
                           Worker worker) override {
    const Shape shape = shape_of(request.parents);
    Work work = 0;
    for (Node node = 0; node < node_count(); ++node) {
      if (request.may_add[node] && states(node) > 1 && states(request.child) > 1) {
        scores[node] = look_up(request.child, with(shape, node));
        if (!std::isnan(scores[node])) continue;
      } else if (!request.with_removals || !contains(request.parents, node)) {
        continue;
      }
      scores[node] = score(request.child, toggled(request.parents, node), worker);
      work += work_per_family();
    }
    return {score(request.child, request.parents, worker), work};
  }

  double bound_supersets(Node child, NodeSpan parents, Worker worker) override {
    const Shape shape = shape_of(parents);
    const double bound = bounds_.by_size(child, shape.cells, worker);
    if (!score_.has_fixed_prior()) return bound;
    const Slot* joint = find(with(shape, child).set);
    return joint ? std::min(bound, bounds_.by_occupied_cells(child, joint->occupied)) : bound;
  }

 private:
  struct Shape {
    count::ColumnMask set = 0;
    double cells = 1;
  };

  std::uint32_t states(Node node) const { return table_.column(node).states; }

  Shape with(Shape shape, Node node) const {
    return {shape.set | count::ColumnMask{states(node) > 1} << node, shape.cells * states(node)};
  }

  Shape shape_of(NodeSpan nodes) const {
    Shape shape;
    for (const Node node : nodes) shape = with(shape, node);
    return shape;
  }

  // Where every set has a slot of its own, neighbours in the enumeration share cache lines.
  std::size_t home_of(count::ColumnMask set) const {
    return slots_.size() >> node_count() != 0 ? set : scramble(set);
  }

  const Slot* find(count::ColumnMask set) const {
    count::ColumnMask key;
    const Slot& slot = probe(slots_, home_of(set), [&](const Slot& tried) {
      key = tried.key.load(std::memory_order_relaxed);
      return key == set + 1 || key == 0;
    });
    return key == 0 ? nullptr : &slot;
  }

  // NaN if the walk left the family out.
  double look_up(Node child, Shape parents) const {
    const Slot* joint = find(with(parents, child).set);
    if (joint == nullptr) return std::nan("");
    return scale_.to_score(joint->sum - find(parents.set)->sum) -
           score_.penalty(parents.cells, states(child));
  }

  const count::Table& table_;
  const TableScore score_;
  TableBounds& bounds_;
  LocalScorer& fallback_;
  const CellTerms scale_;
  std::vector<Slot> slots_;
};

}  // namespace

std::unique_ptr<LocalScorer> make_set_scorer(const count::Table& table, TableScore score,
                                             TableBounds& bounds, LocalScorer& fallback,
                                             const EnumerationPlan& plan, Worker worker) {
  if (!score.is_difference_of_sets() || table.column_count() > kMaxColumns) return nullptr;
  if (!count::can_walk(table)) return nullptr;
  const count::SetLimits limits{plan.max_parents + 1,
                                plan.prunes ? bounds.max_useful_cells(worker) : HUGE_VAL};
  const double sets = count::count_sets(table, limits);
  const std::size_t capacity = std::bit_ceil(static_cast<std::size_t>(1.5 * sets) + 1);
  if (sets > 3 * plan.families + 1000 || capacity * sizeof(SetScorer::Slot) > plan.max_bytes / 2) {
    return nullptr;
  }
  auto scorer = std::make_unique<SetScorer>(table, score, bounds, fallback, capacity);
  if (table.has_whole_counts()) {
    scorer->fill<std::uint32_t>(limits, worker);
  } else {
    scorer->fill<double>(limits, worker);
  }
  return scorer;
}

}  // namespace pgmkit::learn::score
