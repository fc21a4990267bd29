#include "learn/score/mixture_enumeration.hpp"

#include <cmath>

#include "count/subset_walk.hpp"

namespace pgmkit::learn::score {
namespace {

constexpr std::size_t kMaxEnumeratedColumns = 24;
// A walk begins with work that is worth about this many of its sets, for each column.
constexpr double kSetsToStartAWalk = 4;
// With a smaller share of all families, most are counted in batches of additions, which is quick.
constexpr double kMinShareOfFamilies = 1.0 / 16;

// A set of columns as it is numbered in the table without the child.
count::ColumnMask without(count::ColumnMask set, Node child) {
  const count::ColumnMask below = (count::ColumnMask{1} << child) - 1;
  return (set & below) | (set >> 1 & ~below);
}

// The terms of a table's rows depend on the parents alone. Those of its cells with one state of the
// child are the parents' counts among the rows that have that state.
class EnumeratedMixtures final : public LocalScorer {
 public:
  EnumeratedMixtures(const count::Table& table, TableScore score, LocalScorer& fallback)
      : table_(table), score_(score), fallback_(fallback), scores_(table.column_count()) {}

  template <class Count>
  void fill(const DirichletMixture& mixture, std::size_t max_parents, Worker worker) {
    std::vector<MixtureTerms<Count>> terms;
    while (terms.size() < worker.thread_count()) terms.emplace_back(mixture, table_);
    const count::SetLimits limits{max_parents, HUGE_VAL};
    const std::size_t sets = std::size_t{1} << node_count();
    std::vector<ComponentSums> of_rows(sets), of_cells;
    std::vector<std::uint32_t> occupied_rows(sets);
    count::walk_sets<Count>(
        table_, limits,
        [&](count::ColumnMask set, double, std::span<const Count> counts, Worker member) {
          of_rows[set] = terms[member.index()].sum(DirichletMixture::kRowPrior, counts);
          occupied_rows[set] = static_cast<std::uint32_t>(counts.size());
        },
        worker);

    for (Node child = 0; child < node_count(); ++child) {
      of_cells = std::vector<ComponentSums>(sets / 2);
      for (std::uint32_t state = 0; state < table_.column(child).states; ++state) {
        if (table_.state_counts(child)[state] == 0) continue;
        const std::uint32_t prior = mixture.first_cell_prior(child) + state;
        count::walk_sets<Count>(
            rows_with(child, state, worker), limits,
            [&](count::ColumnMask set, double, std::span<const Count> counts, Worker member) {
              of_cells[set] += terms[member.index()].sum(prior, counts);
            },
            worker);
      }
      scores_[child].assign(sets / 2, std::nan(""));
      for (count::ColumnMask set = 0; set < sets; ++set) {
        if (set % 65536 == 0) worker.checkpoint();
        if (set >> child & 1 || occupied_rows[set] == 0) continue;
        ComponentSums total = of_rows[set];
        total += of_cells[without(set, child)];
        scores_[child][without(set, child)] =
            mixture.score(child, total, occupied_rows[set], kNoScore);
      }
    }
  }

  std::size_t node_count() const override { return table_.column_count(); }
  Work work_per_family() const override { return 50; }

  double score(Node child, NodeSpan parents, Worker worker) override {
    count::ColumnMask set = 0;
    double configurations = 1;
    for (const Node parent : parents) {
      set |= count::ColumnMask{table_.column(parent).states > 1} << parent;
      configurations *= table_.column(parent).states;
    }
    const double known = scores_[child][without(set, child)];
    if (std::isnan(known)) return fallback_.score(child, parents, worker);
    return known - score_.penalty(configurations, table_.column(child).states);
  }

  Outcome score_neighbours(const NeighbourRequest& request, std::span<double> scores,
                           Worker worker) override {
    return score_one_by_one(request, scores, worker);
  }

  double bound_supersets(Node child, NodeSpan parents, Worker worker) override {
    return fallback_.bound_supersets(child, parents, worker);
  }

 private:
  // The other columns, with no weight on the rows in which the child has another state.
  count::Table rows_with(Node child, std::uint32_t state, Worker worker) const {
    std::vector<count::Column> others;
    for (Node column = 0; column < node_count(); ++column) {
      if (column != child) others.push_back(table_.column(column));
    }
    std::vector<double> weights(table_.weights().begin(), table_.weights().end());
    weights.resize(table_.rows(), 1);
    table_.column(child).visit([&](const auto* codes) {
      for (double& weight : weights) weight *= *codes++ == state;
    });
    return {std::move(others), table_.rows(), weights, table_.kernels(), worker};
  }

  const count::Table& table_;
  const TableScore score_;
  LocalScorer& fallback_;
  std::vector<std::vector<double>> scores_;  // by child and set; NaN if the walks left it out
};

}  // namespace

std::unique_ptr<LocalScorer> enumerate_mixtures(const count::Table& table, TableScore score,
                                                const DirichletMixture& mixture,
                                                LocalScorer& fallback, const EnumerationPlan& plan,
                                                Worker worker) {
  if (table.column_count() > kMaxEnumeratedColumns || !count::can_walk(table)) return nullptr;
  const auto columns = static_cast<double>(table.column_count());
  const double sets = std::exp2(columns);
  const double bytes = sets * (1.5 * sizeof(ComponentSums) + 4 + columns / 2 * sizeof(double));
  const double start = static_cast<double>(mixture.prior_count()) * columns * kSetsToStartAWalk;
  if (plan.families < std::max(start, kMinShareOfFamilies * columns * sets / 2) ||
      bytes > plan.max_bytes / 2) {
    return nullptr;
  }
  auto scorer = std::make_unique<EnumeratedMixtures>(table, score, fallback);
  if (table.has_whole_counts()) {
    scorer->fill<std::uint32_t>(mixture, plan.max_parents, worker);
  } else {
    scorer->fill<double>(mixture, plan.max_parents, worker);
  }
  return scorer;
}

}  // namespace pgmkit::learn::score
