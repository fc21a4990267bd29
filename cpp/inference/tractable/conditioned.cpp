#include "inference/tractable/conditioned.hpp"

#include <numeric>

#include "base/random.hpp"
#include "count/dense_table.hpp"
#include "inference/tractable/frontier.hpp"
#include "inference/tractable/sweep.hpp"

namespace pgmkit::inference::tractable {

Conditioned::Conditioned(const DecisionDiagram& diagram, const exact::Question& question,
                         NodeSpan wanted, Worker worker)
    : diagram_(diagram) {
  const std::size_t depth = needed_depth(diagram, question, wanted);
  if (!condition<double>(question, depth, worker)) condition<math::Wide>(question, depth, worker);
}

template <class Number>
bool Conditioned::condition(const exact::Question& question, std::size_t depth, Worker worker) {
  const SweepPlan plan{depth, {}, true};
  Sweep<Number, 1> sweep(diagram_, question, plan);
  if (!sweep.answer(0, 1, worker)) return false;
  for (std::size_t index = 0; index < depth; ++index) {
    worker.checkpoint();
    const Level& level = diagram_.levels[index];
    double* chance = chances_.emplace_back(level.children.size()).data();
    for (std::size_t node = 0; node < level.width(); ++node) {
      const Number total = sweep.value(index, node);
      for (std::uint32_t state = 0; state < level.states; ++state) {
        *chance++ =
            double(exact::ScalarArithmetic<Number>::ratio(sweep.term(index, node, state), total));
      }
    }
  }
  return true;
}

// Depth first over the targets' states, so that cells share the work on their first targets.
void Conditioned::joint(NodeSpan targets, double* cells, Worker worker) const {
  if (targets.empty()) {
    *cells = 1;
    return;
  }
  std::vector<std::size_t> strides(diagram_.states.size(), 0);
  std::size_t size = 1, last = 0;
  for (std::size_t axis = targets.size(); axis-- > 0;) {
    strides[targets[axis]] = std::exchange(size, size * diagram_.states[targets[axis]]);
  }
  for (std::size_t index = 0; index < chances_.size(); ++index) {
    if (strides[diagram_.levels[index].variable] != 0) last = index;
  }
  const auto chance = [&](std::size_t index, std::size_t node, std::uint32_t state) {
    return chances_[index][node * diagram_.levels[index].states + state];
  };
  FrontierMover mover(diagram_, worker);
  const auto fill = [&](auto& fill_rest, Frontier<double> frontier, std::size_t index,
                        double* corner) -> void {
    if (frontier.empty()) return;
    for (; strides[diagram_.levels[index].variable] == 0; ++index) {
      frontier = mover.advance(frontier, index, FrontierMover::kAnyState, chance);
    }
    const Level& level = diagram_.levels[index];
    for (std::uint32_t state = 0; state < level.states; ++state) {
      double* const cell = corner + state * strides[level.variable];
      if (index < last) {
        fill_rest(fill_rest, mover.advance(frontier, index, state, chance), index + 1, cell);
      } else {
        for (const auto& [node, weight] : frontier) *cell += weight * chance(index, node, state);
      }
    }
  };
  fill(fill, {{0, 1.0}}, 0, cells);
}

// Each node holds the chance of arriving with each count of conditions that is still undecided.
double Conditioned::at_least(std::size_t least, std::span<const Condition> conditions,
                             Worker worker) const {
  if (least == 0 || least > conditions.size()) return least == 0;
  std::vector<const Condition*> by_variable(diagram_.states.size(), nullptr);
  for (const Condition& condition : conditions) by_variable[condition.variable] = &condition;

  // A walk succeeds at `least` conditions that hold, and fails at one more than `spare` that do
  // not.
  const std::size_t spare = conditions.size() - least;
  std::size_t seen = 0, lowest = 0, counts = 1;
  double succeeded = 0, failed = 0;
  std::vector<double> arriving{1.0}, leaving;
  for (std::size_t index = 0; seen < conditions.size(); ++index) {
    worker.checkpoint();
    const Level& level = diagram_.levels[index];
    const Condition* const condition = by_variable[level.variable];
    seen += condition != nullptr;
    const std::size_t next_lowest = seen > spare ? seen - spare : 0;
    const std::size_t next_counts = std::min(seen + 1, least) - next_lowest;
    leaving.assign(diagram_.width(index + 1) * next_counts, 0.0);
    for (std::size_t node = 0; node < level.width(); ++node) {
      for (std::uint32_t state = 0; state < level.states; ++state) {
        const double chance = chances_[index][node * level.states + state];
        if (chance == 0) continue;
        const double *from = &arriving[node * counts], *end = from + counts;
        std::size_t count = lowest + (condition && condition->states[state]);
        if (count + counts > least) succeeded += chance * *--end;
        if (count < next_lowest) {
          failed += chance * *from++;
          ++count;
        }
        double* to =
            leaving.data() + level.child(node, state) * next_counts + (count - next_lowest);
        for (; from < end; ++from) *to++ += chance * *from;
      }
    }
    std::swap(arriving, leaving);
    lowest = next_lowest;
    counts = next_counts;
  }
  return succeeded / (succeeded + failed);
}

void Conditioned::sample(std::span<void* const> columns, std::size_t count, std::uint64_t seed,
                         std::atomic<std::size_t>& rows_done, Worker worker) const {
  // Running sums that reach exactly one at the last possible state.
  std::vector<std::vector<double>> running = chances_;
  for (std::size_t index = 0; index < running.size(); ++index) {
    const std::uint32_t states = diagram_.levels[index].states;
    for (auto first = running[index].begin(); first != running[index].end(); first += states) {
      const double total = std::partial_sum(first, first + states, first)[-1];
      for (double& sum : std::span(first, states)) sum = total > 0 ? sum / total : 1;
    }
  }
  worker.for_each(count::block_count(count), [&](std::size_t number, Worker) {
    const count::RowBlock block = count::row_block(number, count);
    std::vector<std::uint32_t> nodes(block.size, 0);
    for (std::size_t index = 0; index < running.size(); ++index) {
      const Level& level = diagram_.levels[index];
      const std::uint32_t states = level.states, *const children = level.children.data();
      const double* const sums = running[index].data();
      void* const column = columns[level.variable];
      Random random(seed, number * running.size() + index);
      for (std::size_t row = 0; row < block.size; ++row) {
        const std::size_t edges = std::size_t{nodes[row]} * states;
        const double *const own = sums + edges, drawn = random.uniform();
        const auto state = static_cast<std::uint32_t>(
            states == 2 ? drawn >= *own : std::upper_bound(own, own + states, drawn) - own);
        exact::write_code(column, states, block.first + row, state);
        nodes[row] = children[edges + state];
      }
    }
    rows_done += block.size;
  });
}

}  // namespace pgmkit::inference::tractable
