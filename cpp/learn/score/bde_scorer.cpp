// A family's score is F(parents and child) - F(parents), where F sums a term over the occupied
// cells of a set of columns. So equivalent graphs add up the same terms.
#include "learn/score/bde_scorer.hpp"

#include <map>
#include <mutex>
#include <utility>

#include "count/extension_counter.hpp"
#include "count/merge_rows.hpp"
#include "learn/score/cell_term.hpp"

namespace pgmkit::learn::score {
namespace {

// This share of the prior is uniform, so that rows which the network rules out have a finite score.
constexpr double kUniformShare = 1e-18;
constexpr double kMinPrior = 1e-280;
constexpr double kMaxConditionals = 4e6, kTypicalCells = 200;
constexpr Work kWorkPerTerm = 40;

// Values of a pure function of sets, so forgetting them changes nothing.
template <class Value>
class Memo {
 public:
  explicit Memo(std::size_t value_bytes) : most_(kBdeMemoBytes / 2 / (128 + value_bytes)) {}

  template <class Compute>
  Value get(NodeSpan columns, Compute compute) {
    NodeSet key(columns.begin(), columns.end());
    {
      const std::lock_guard lock(mutex_);
      if (const auto found = values_.find(key); found != values_.end()) return found->second;
    }
    Value value = compute();
    const std::lock_guard lock(mutex_);
    if (values_.size() > most_) values_.clear();
    values_.emplace(std::move(key), value);
    return value;
  }

 private:
  const std::size_t most_;
  std::mutex mutex_;
  std::map<NodeSet, Value> values_;
};

template <class Count>
class BdeScorer final : public LocalScorer {
 public:
  BdeScorer(count::Table table, inference::exact::PriorNetwork network, BdeScore score, Use use,
            Worker worker)
      : table_(std::move(table)),
        network_(std::move(network)),
        score_(std::move(score)),
        terms_(table_),
        sums_(0),
        extensions_(sizeof(Fixed) * table_.column_count()),
        partitions_(worker.thread_count()) {
    if (use == Use::search) counter_.emplace(table_, worker);
    for (const Node variable : score_.variables) {
      starts_.push_back(starts_.back() + network_.states(variable));
    }
  }

  std::size_t node_count() const override { return table_.column_count(); }

  Work work_per_family() const override { return work_for(kTypicalCells, 4); }

  double score(Node child, NodeSpan parents, Worker worker) override {
    if (prior_floor(parents) / states(child) < kMinPrior) return kNoScore;
    return assemble(child, sum(toggled(parents, child), worker), sum(parents, worker));
  }

  Outcome score_neighbours(const NeighbourRequest& request, std::span<double> scores,
                           Worker worker) override {
    const Node child = request.child;
    const Extensions joint = extensions(toggled(request.parents, child), worker);
    const Extensions margin = extensions(request.parents, worker);
    const bool has_batch = !joint.sums.empty() && !margin.sums.empty();
    Work work = joint.work + margin.work;
    const Work per_family = work_for(toggled(request.parents, child));
    for (Node node = 0; node < node_count(); ++node) {
      const bool may_add = request.may_add[node] && states(node) > 1 && states(child) > 1;
      if (may_add && has_batch && counter_->packed().has(node)) {
        scores[node] = assemble(child, joint.sums[node], margin.sums[node]);
      } else if (may_add || (request.with_removals && contains(request.parents, node))) {
        scores[node] = score(child, toggled(request.parents, node), worker);
        work += per_family;
      }
    }
    return {score(child, request.parents, worker), work + per_family};
  }

  // A marginal likelihood is at most one.
  double bound_supersets(Node child, NodeSpan, Worker) override { return score_.constants[child]; }

 private:
  struct Extensions {
    std::vector<Fixed> sums;  // F with each packed column added; empty if no batch pays
    Work work = 0;
  };

  std::uint32_t states(Node node) const { return table_.column(node).states; }

  // Of one set of columns, from scratch.
  Work work_for(double cells, std::size_t columns) const {
    const auto rows = static_cast<double>(table_.source_rows());
    cells = std::min(cells, rows);
    return static_cast<Work>(rows * static_cast<double>(columns + 1) + kWorkPerTerm * cells +
                             network_.time_for_probabilities(cells));
  }

  Work work_for(NodeSpan columns) const {
    double cells = 1;
    for (const Node column : columns) cells *= states(column);
    return work_for(cells, columns.size());
  }

  double assemble(Node child, Fixed joint, Fixed margin) const {
    return terms_.to_score(joint - margin) + score_.constants[child];
  }

  // The uniform share of each cell's prior.
  double prior_floor(NodeSpan columns) const {
    double floor = score_.equivalent_sample_size * kUniformShare;
    for (const Node column : columns) floor /= states(column);
    return floor;
  }

  Fixed term(double probability, double floor, Count count) const {
    return terms_.once(score_.equivalent_sample_size * probability + floor, count);
  }

  Fixed sum(NodeSpan columns, Worker worker) {
    return sums_.get(columns, [&] { return compute_sum(columns, worker); });
  }

  Fixed compute_sum(NodeSpan columns, Worker worker) {
    // In the network's order, so that rounding does not depend on the order of the columns.
    NodeSet ordered(columns.begin(), columns.end());
    std::ranges::sort(ordered, {}, [&](Node column) { return score_.variables[column]; });
    count::Partition& partition = partitions_[worker.index()];
    partition.assign(table_, ordered, worker);
    std::vector<Count> counts, occupied;
    partition.tally(table_, counts);

    inference::exact::Cells cells = no_cells(ordered);
    const std::span<const std::uint32_t> cell_of_row = partition.cell_of_row();
    for (std::size_t row = 0; row < cell_of_row.size(); ++row) {
      if (counts[cell_of_row[row]] == 0) continue;
      occupied.push_back(std::exchange(counts[cell_of_row[row]], 0));
      for (const Node column : ordered) {
        cells.states.push_back(
            table_.column(column).visit([&](auto* codes) -> std::uint32_t { return codes[row]; }));
      }
    }
    cells.count = occupied.size();
    const std::vector<double> expected = network_.probabilities(cells, worker.forking_if(false));
    const double floor = prior_floor(ordered);
    Fixed total = 0;
    for (std::size_t cell = 0; cell < cells.count; ++cell) {
      total += term(expected[cell], floor, occupied[cell]);
    }
    return total;
  }

  inference::exact::Cells no_cells(NodeSpan columns) const {
    inference::exact::Cells cells;
    for (const Node column : columns) cells.variables.push_back(score_.variables[column]);
    return cells;
  }

  Extensions extensions(NodeSpan columns, Worker worker) {
    if (columns.empty()) {
      Extensions singles{{}, 100 * node_count()};
      for (Node node = 0; node < node_count(); ++node) {
        singles.sums.push_back(sum({&node, 1}, worker));
      }
      return singles;
    }
    return extensions_.get(columns, [&] { return compute_extensions(columns, worker); });
  }

  // One pass over the rows counts every extension, and one pass over the network's junction tree
  // for each cell gives all their priors.
  Extensions compute_extensions(NodeSpan columns, Worker worker) {
    const auto is_packed = [&](Node column) { return counter_->packed().has(column); };
    if (!std::ranges::all_of(columns, is_packed) ||
        prior_floor(columns) / count::kMaxOneByteStates < kMinPrior) {
      return {};
    }
    const auto* counts = counter_->count(columns.back(), columns.first(columns.size() - 1), worker);
    if (counts == nullptr) return {};
    inference::exact::Cells cells = no_cells(columns);
    std::vector<const Count*> occupied;
    for (const std::uint32_t cell : counts->joint.used_cells()) {
      if (!counts->joint.is_occupied(cell)) continue;
      occupied.push_back(counts->joint[cell]);
      for (const Node column : columns) cells.states.push_back(only_state(column, occupied.back()));
    }
    cells.count = occupied.size();
    const auto cell_count = static_cast<double>(cells.count);
    const double time = network_.time_for_conditionals(cell_count);
    if (time > static_cast<double>(node_count() * work_for(columns)) ||
        cell_count * static_cast<double>(starts_.back()) > kMaxConditionals) {
      return {};
    }

    std::vector<double> given_cell(cells.count * starts_.back());
    std::vector<double*> posteriors(network_.variable_count());
    for (Node node = 0; node < node_count(); ++node) {
      posteriors[score_.variables[node]] = given_cell.data() + cells.count * starts_[node];
    }
    const std::vector<double> expected =
        network_.conditionals(cells, posteriors, worker.forking_if(false));

    Extensions result{std::vector<Fixed>(node_count()),
                      static_cast<Work>(time) + table_.source_rows() +
                          kWorkPerTerm * cells.count * starts_.back()};
    const double floor = prior_floor(columns);
    for (Node node = 0; node < node_count(); ++node) {
      if (contains(columns, node) || !counter_->packed().has(node)) continue;
      const Node variable = score_.variables[node];
      for (std::size_t cell = 0; cell < cells.count; ++cell) {
        result.sums[node] +=
            split_cell(node, occupied[cell], expected[cell],
                       posteriors[variable] + cell * network_.states(variable), floor);
      }
    }
    return result;
  }

  // The state that all the rows of a cell have.
  std::uint32_t only_state(Node column, const Count* counts) const {
    const count::PackedRows::Slots& slots = counter_->packed().slots(column);
    for (std::uint32_t state = 0; state < states(column); ++state) {
      if (state != slots.usual_state && counts[slots.of_state(state)] > 0) return state;
    }
    return slots.usual_state;
  }

  // The terms of one cell's parts, one for each state of `node`.
  Fixed split_cell(Node node, const Count* counts, double probability, const double* shares,
                   double floor) const {
    const auto part = [&](std::uint32_t state, Count count) {
      if (count == 0) return Fixed{0};
      // An impossible cell's shares mean nothing.
      return term(probability > 0 ? probability * shares[state] : 0, floor / states(node), count);
    };
    const count::PackedRows::Slots& slots = counter_->packed().slots(node);
    Fixed total = 0;
    Count usual = counts[0];
    for (std::uint32_t state = 0; state < states(node); ++state) {
      if (state == slots.usual_state) continue;
      total += part(state, counts[slots.of_state(state)]);
      usual -= counts[slots.of_state(state)];
    }
    return total + part(slots.usual_state, usual);
  }

  const count::Table table_;
  const inference::exact::PriorNetwork network_;
  const BdeScore score_;
  const CellTerms terms_;
  std::vector<std::size_t> starts_ = {0};  // of each column's states, among the network's
  Memo<Fixed> sums_;
  Memo<Extensions> extensions_;
  std::optional<count::ExtensionCounter<Count>> counter_;
  std::vector<count::Partition> partitions_;
};

}  // namespace

std::unique_ptr<LocalScorer> make_bde_scorer(count::Table table,
                                             inference::exact::PriorNetwork network, BdeScore score,
                                             Use use, Worker worker) {
  if (use == Use::search) table = count::merge_rows(std::move(table), worker);
  if (table.has_whole_counts()) {
    return std::make_unique<BdeScorer<std::uint32_t>>(std::move(table), std::move(network),
                                                      std::move(score), use, worker);
  }
  return std::make_unique<BdeScorer<double>>(std::move(table), std::move(network), std::move(score),
                                             use, worker);
}

}  // namespace pgmkit::learn::score
