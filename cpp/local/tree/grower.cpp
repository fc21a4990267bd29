#include "local/tree/grower.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "local/tree/cells.hpp"
#include "local/tree/leaf_counter.hpp"
#include "local/tree/lookahead.hpp"

namespace pgmkit::local::tree {
namespace {

// Smaller gains, for each unit of weight, are rounding errors.
constexpr double kRounding = 1e-12;

class Growth {
 public:
  Growth(const LeafCounter& counter, Node child, NodeSpan allowed, const GrowthOptions& options,
         Worker worker)
      : counter_(counter),
        list_(counter.list_tests(child, allowed)),
        options_(options),
        worker_(worker),
        threshold_(options.split_penalty + kRounding * counter.table().total_weight()),
        rows_(counter.weighty_rows()),
        tree_(DecisionTree::stump(counter.table().state_counts(child))) {}

  GrownTree grow() {
    note_vertex(kNoNode, 1);
    open_.push_back({0, rows_, {}, 0, {}});
    counter_.count(list_, rows_, open_.back().counts, worker_);
    while (!open_.empty()) {
      worker_.checkpoint();
      Leaf leaf = std::move(open_.back());
      open_.pop_back();
      const std::uint32_t test = choose_test(leaf);
      if (test != TestList::kNoTest) split(std::move(leaf), test);
    }
    std::vector<double> scores;
    for (const Vertex& vertex : vertices_) scores.push_back(vertex.score);
    const double penalty = options_.split_penalty;
    return {tree_.pruned(scores, penalty, threshold_ - penalty), scores[0]};
  }

 private:
  struct Leaf {
    std::uint32_t vertex;
    RowSpan rows;
    LeafCounts counts;
    unsigned failures;                  // splits in a row above it that did not pay
    std::vector<std::uint32_t> forced;  // tests that must come next, from the back
  };
  struct Vertex {
    std::uint32_t parent;
    double share, score;
  };

  std::uint32_t choose_test(Leaf& leaf) {
    if (leaf.forced.empty()) {
      const bool is_patient = leaf.failures < options_.patience &&
                              -counter_.log_likelihood(leaf.counts.totals) > 2 * threshold_;
      const std::span<const Gain> gains = counter_.gains(leaf.counts, is_patient ? -1 : threshold_,
                                                         options_.min_leaf_weight, true, worker_);
      const Gain best = gains.empty() ? Gain{TestList::kNoTest, 0} : gains.back();
      if (best.nats <= threshold_ && leaf.failures == 0) leaf.forced = look_ahead(leaf);
      if (leaf.forced.empty()) return best.test;
    }
    while (!leaf.forced.empty()) {
      const std::uint32_t test = leaf.forced.back();
      leaf.forced.pop_back();
      const double inside = leaf.counts.passing_weight(test);
      const double lighter = std::min(inside, leaf.counts.weight() - inside);
      if (lighter > 0 && lighter >= options_.min_leaf_weight) return test;
    }
    leaf.failures = std::max(leaf.failures, 1u);
    return choose_test(leaf);
  }

  std::vector<std::uint32_t> look_ahead(const Leaf& leaf) const {
    std::vector<std::uint32_t> tests =
        find_hidden_tests(counter_, list_, leaf.rows, leaf.counts, options_.split_penalty,
                          {options_.lookahead, options_.scans_parities}, worker_);
    std::reverse(tests.begin(), tests.end());
    return tests;
  }

  // Counts only the child with fewer rows. That one goes on first, so few leaves are ever waiting.
  void split(Leaf leaf, std::uint32_t index) {
    const StateTest test = list_.tests[index];
    const double share = vertices_[leaf.vertex].share;
    const double passing_share = share / open_states(leaf.vertex, test.variable);
    const std::uint32_t first = tree_.split(leaf.vertex, test, leaf.counts.passing_of(index));
    note_vertex(leaf.vertex, passing_share);
    note_vertex(leaf.vertex, share - passing_share);
    const double gain =
        vertices_[first].score + vertices_[first + 1].score - vertices_[leaf.vertex].score;
    leaf.failures = gain > threshold_ ? 0 : leaf.failures + 1;
    if (leaf.failures > options_.patience && leaf.forced.empty()) return;

    const std::size_t passed = counter_.partition(test, leaf.rows, worker_);
    Leaf smaller{first, leaf.rows.first(passed), {}, leaf.failures, leaf.forced};
    leaf.vertex = first + 1;
    leaf.rows = leaf.rows.subspan(passed);
    if (smaller.rows.size() > leaf.rows.size()) {
      std::swap(smaller.vertex, leaf.vertex);
      std::swap(smaller.rows, leaf.rows);
    }
    counter_.count(list_, smaller.rows, smaller.counts, worker_);
    leaf.counts.subtract(smaller.counts);
    open_.push_back(std::move(leaf));
    open_.push_back(std::move(smaller));
  }

  // How many of the variable's states lead to a vertex that can test it.
  double open_states(std::uint32_t vertex, Node variable) const {
    double states = counter_.table().column(variable).states;
    while (options_.leaf_score && (vertex = vertices_[vertex].parent) != kNoNode) {
      states -= tree_.variables[vertex] == variable;
    }
    return states;
  }

  void note_vertex(std::uint32_t parent, double share) {
    const std::span<const double> counts = tree_.counts_at(vertices_.size());
    vertices_.push_back({parent, share,
                         options_.leaf_score ? options_.leaf_score(counts, share)
                                             : counter_.log_likelihood(counts)});
  }

  const LeafCounter& counter_;
  const TestList list_;
  const GrowthOptions& options_;
  const Worker worker_;
  const double threshold_;
  std::vector<std::uint32_t> rows_;
  DecisionTree tree_;
  std::vector<Vertex> vertices_;
  std::vector<Leaf> open_;
};

bool has_few_cells(const count::Table& table, NodeSpan family) {
  double cells = 1;
  for (const Node member : family) {
    if (table.column(member).states > count::kMaxOneByteStates) return false;
    cells *= table.column(member).states;
  }
  return cells * static_cast<double>(family.size()) <= static_cast<double>(table.rows());
}

}  // namespace

TreeGrower::TreeGrower(const count::Table& table, Worker worker)
    : counter_(std::make_unique<LeafCounter>(table, true, worker)) {}

TreeGrower::~TreeGrower() = default;

GrownTree TreeGrower::grow(Node child, NodeSpan allowed, const GrowthOptions& options,
                           Worker worker) const {
  const count::Table& table = counter_->table();
  NodeSet family(allowed.begin(), allowed.end());
  std::erase(family, child);
  family.push_back(child);
  if (!has_few_cells(table, family)) {
    return Growth(*counter_, child, allowed, options, worker).grow();
  }

  std::vector<count::Column> columns;
  for (const Node member : family) columns.push_back(table.column(member));
  const WeightedCells cells = collapse_rows(columns, table.rows(), table.weights(), worker);
  const count::Table small(cells.columns, cells.weights.size(), cells.weights, table.kernels(),
                           worker);
  NodeSet places(family.size());
  std::iota(places.begin(), places.end(), 0);
  GrownTree tree =
      Growth(LeafCounter(small, false, worker), places.back(), places, options, worker).grow();
  for (Node& variable : tree.variables) {
    if (variable != kNoNode) variable = family[variable];
  }
  return tree;
}

}  // namespace pgmkit::local::tree
