#include "learn/averaging/dag_sums.hpp"

#include "base/too_large.hpp"

namespace pgmkit::learn::averaging {

// For each subset of some would-be roots, the product of their negated weights. The products are
// those of a row and a column, so only the square root of their number are stored.
class DagSums::Terms {
 public:
  void start(Mask set, math::Scaled factor) {
    roots_.clear();
    rows_.assign(1, {factor, set});
    columns_.assign(1, {math::Scaled::one(), 0});
  }

  void add_root(Node node, math::Scaled weight) {
    roots_.push_back({-weight.normalised(), only(node)});
  }

  // Adds each term to the cell of the set with those roots.
  void scatter(Cell* cells) {
    expand();
    for (const Product& row : rows_) {
      Cell* first = cells + row.set;
      for (const Product& column : columns_) {
        Cell& cell = first[column.set];
        cell.value += row.weight.mantissa * scaled(row, column, cell);
      }
    }
  }

  // The sum of each term times its cell.
  double gather(const Cell* cells) {
    expand();
    row_sums_.clear();
    column_sums_.assign(columns_.size(), 0);
    double total = 0;
    for (const Product& row : rows_) {
      const Cell* first = cells + row.set;
      double sum = 0;
      for (std::size_t index = 0; index < columns_.size(); ++index) {
        const Cell& cell = first[columns_[index].set];
        const double term = row.weight.mantissa * cell.value * scaled(row, columns_[index], cell);
        sum += term;
        column_sums_[index] += term;
      }
      row_sums_.push_back(sum);
      total += sum;
    }
    return total;
  }

  // After gather, passes each root the sum of the terms that have it.
  template <class Visit>
  void for_each_share(Visit visit) {
    for (std::size_t root = roots_.size(); root-- > 0;) {
      std::vector<double>& sums = row_sums_.size() > 1 ? row_sums_ : column_sums_;
      const std::size_t half = sums.size() / 2;
      double share = 0;
      for (std::size_t index = 0; index < half; ++index) {
        share += sums[half + index];
        sums[index] += sums[half + index];
      }
      sums.resize(half);
      visit(static_cast<Node>(std::countr_zero(roots_[root].set)), share);
    }
  }

 private:
  struct Product {
    math::Scaled weight;
    Mask set;
  };

  static double scaled(const Product& row, const Product& column, const Cell& cell) {
    return column.weight.mantissa *
           math::power_of_two(row.weight.exponent + column.weight.exponent - cell.exponent);
  }

  void expand() {
    for (std::size_t root = 0; root < roots_.size(); ++root) {
      std::vector<Product>& products = root <= roots_.size() / 2 ? columns_ : rows_;
      const std::size_t half = products.size();
      products.resize(2 * half);
      for (std::size_t index = 0; index < half; ++index) {
        products[half + index] = {products[index].weight * roots_[root].weight,
                                  products[index].set | roots_[root].set};
      }
    }
  }

  std::vector<Product> roots_, rows_, columns_;
  std::vector<double> row_sums_, column_sums_;
};

DagSums::DagSums(std::span<FamilyWeights> families, OrderSums& orders, double taken_bytes,
                 double max_bytes, const Report& report, Worker worker)
    : families_(families), blocks_(families.size()), sums_(blocks_.count()) {
  // A DAG fits at most n! orders, so together the sets left out hold under 1e-14 of the weight.
  orders.sum_tails(1e-14 / std::tgamma(blocks_.nodes + 1) / only(blocks_.nodes), report, worker);
  cells_.reserve(only(blocks_.nodes));
  double bytes = taken_bytes + only(blocks_.nodes) * (kBytesPerSubset + OrderSums::kBytesPerSubset);
  for (Mask set = 0; set <= blocks_.everything(); ++set) {
    if (blocks_.low(set) == 0) worker.checkpoint();
    cells_.push_back({0, orders.probability(set) > 0 ? orders.head(set).exponent : kNegligible});
    if (!matters(set) || !sums_[blocks_.number(set)].empty()) continue;
    sums_[blocks_.number(set)].resize(blocks_.nodes);
    const int children = std::popcount(blocks_.everything() - blocks_.high(set));
    bytes += static_cast<double>(sizeof(math::Scaled)) * blocks_.size() * children;
  }
  if (bytes > max_bytes) throw TooLarge{TooLarge::Job::subsets, 1.0 * blocks_.nodes, bytes};
  blocks_.sweep(
      SubsetBlocks::Direction::upwards, [](double) {}, worker,
      [&](Mask block, Worker) {
        auto& sums = sums_[blocks_.number(block)];
        if (sums.empty()) return;
        for_each_member(blocks_.everything() - block,
                        [&](Node child) { families_[child].sum_within_block(block, sums[child]); });
      });
}

void DagSums::add_roots(Terms& terms, Mask set, Mask among) const {
  for_each_member(among & ~set, [&](Node node) {
    if (matters(set | only(node))) terms.add_root(node, sum_within(node, set));
  });
}

void DagSums::sum_heads(const Report& report, Worker worker) {
  heads_.resize(cells_.size());
  cells_[0].value = 1;
  blocks_.sweep(SubsetBlocks::Direction::upwards, report, worker,
                [&](Mask block, Worker member) { sum_heads_in(block, member); });
}

// A set hands its terms to its supersets, so to keep threads apart each block fetches its own.
void DagSums::sum_heads_in(Mask block, Worker worker) {
  if (sums_[blocks_.number(block)].empty()) return;
  Terms terms;
  for (Mask source = 0;; source = (source - block) & block) {
    worker.checkpoint();
    const Mask end = sums_[blocks_.number(source)].empty() ? source : source + blocks_.size();
    for (Mask set = source; set < end; ++set) {
      const Mask target = set | block;
      if (!matters(set) || !matters(target)) continue;
      if (source == block) heads_[set] = cells_[set].value;
      math::Scaled factor{-heads_[set], cells_[set].exponent};
      for_each_member(block - source, [&](Node node) { factor = factor * -sum_within(node, set); });
      terms.start(target, factor.normalised());
      add_roots(terms, set, blocks_.size() - 1);
      terms.scatter(cells_.data());
    }
    if (source == block) return;
  }
}

void DagSums::sum_tails(const Report& report, Worker worker) {
  for (Cell& cell : cells_) cell.value = 0;
  cells_.back().value = 1;
  blocks_.sweep(SubsetBlocks::Direction::downwards, report, worker,
                [&](Mask block, Worker member) { sum_tails_in(block, member); });
}

void DagSums::sum_tails_in(Mask block, Worker worker) {
  if (sums_[blocks_.number(block)].empty()) return;
  Terms terms;
  std::vector<std::vector<math::Scaled>> rates(blocks_.nodes);
  for (Mask set = block + blocks_.size(); set-- > block;) {
    if (!matters(set) || set == blocks_.everything()) continue;
    worker.checkpoint();
    terms.start(set, {-1, cells_[set].exponent});
    add_roots(terms, set, blocks_.everything());
    cells_[set].value = terms.gather(cells_.data());
    if (heads_.empty()) continue;
    // A root's share is the probability that the set is just the nodes that do not descend from it.
    terms.for_each_share([&](Node child, double share) {
      if (share == 0) return;
      rates[child].resize(blocks_.size());
      rates[child][blocks_.low(set)] =
          (math::Scaled{share * heads_[set] / heads_.back(), 0} / sum_within(child, set))
              .normalised();
    });
  }
  for (Node child = 0; child < blocks_.nodes; ++child) {
    if (!rates[child].empty()) families_[child].credit_block(block, rates[child]);
  }
}

std::vector<Mask> DagSums::draw(Random& random, Worker worker) const {
  std::vector<Mask> parents(blocks_.nodes);
  while (!try_to_draw(parents, random, worker)) worker.checkpoint();
  return parents;
}

// Places the lowest node whose parents are all placed, again and again, so that each DAG arises in
// one way. A node that is passed over must then have a parent that was not yet placed. It fails
// only by rounding.
bool DagSums::try_to_draw(std::vector<Mask>& parents, Random& random, Worker worker) const {
  std::vector<std::optional<Mask>> passed_at(blocks_.nodes);
  Terms terms;
  const auto weight_of_rest = [&](Mask set) {
    worker.checkpoint();
    terms.start(set, {1, cells_[set].exponent});
    for_each_member(blocks_.everything() - set, [&](Node node) {
      if (passed_at[node] && matters(set | only(node)))
        terms.add_root(node, sum_within(node, *passed_at[node]));
    });
    return terms.gather(cells_.data());
  };
  double rest = cells_[0].value;
  for (Mask placed = 0; placed != blocks_.everything();) {
    double left = random.uniform() * rest;
    Node node = 0;
    for (; node < blocks_.nodes; ++node) {
      const Mask next = placed | only(node);
      if (next == placed || !matters(next)) continue;
      math::Scaled weight = sum_within(node, placed);
      if (passed_at[node]) weight += -sum_within(node, *passed_at[node]);
      if (weight.mantissa > 0) {
        rest = weight_of_rest(next);
        left -= (weight * math::Scaled{rest, cells_[placed].exponent - cells_[next].exponent})
                    .to_double();
        if (left < 0) break;
      }
      passed_at[node] = placed;
    }
    if (node == blocks_.nodes) return false;
    const auto drawn = families_[node].draw(placed, passed_at[node], random.uniform());
    if (!drawn) return false;
    parents[node] = *drawn;
    placed |= only(node);
  }
  return true;
}

}  // namespace pgmkit::learn::averaging
