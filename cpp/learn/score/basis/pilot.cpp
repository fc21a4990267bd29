#include "learn/score/basis/pilot.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "learn/score/basis/screen.hpp"

namespace pgmkit::learn::score::basis {
namespace {

using kernels::kPanelWidth;

// These bound the cost of a child.
constexpr std::size_t kMaxNeighbours = 8, kMaxPairs = 8, kMaxSpread = 2, kMaxContrasts = 3;
constexpr std::size_t kMaxAnchors = 2 * kPanelWidth;

// The terms that interactions multiply, in panels.
struct Factors {
  Factors(const Basis& basis, const SampledRows& rows) {
    for (const Column& column : basis.columns) {
      first.push_back(terms.size());
      terms.insert(terms.end(), column.factors.begin(), column.factors.end());
    }
    first.push_back(terms.size());
    stride = (terms.size() / kPanelWidth + 1) * kPanelWidth;
    panels.resize(stride * rows.size());
    for (std::size_t index = 0; index < terms.size(); ++index) {
      double* out = lane(panels, index, rows.size());
      const double scale = rows.moments().scales[terms[index]];
      for (const double value : rows.values(terms[index])) {
        *out = value * scale;
        out += kPanelWidth;
      }
    }
  }

  static double* lane(std::vector<double>& panels, std::size_t index, std::size_t rows) {
    return &panels[index / kPanelWidth * kPanelWidth * rows + index % kPanelWidth];
  }

  Terms terms;
  std::vector<std::size_t> first;  // by column, and one more
  std::size_t stride;
  std::vector<double> panels;
};

class Examination {
 public:
  Examination(const Basis& basis, const SampledRows& rows, Node child, Penalty penalty)
      : basis_(basis),
        rows_(rows),
        child_(child),
        response_(basis.columns[child].responses[0]),
        penalty_(penalty),
        selection_(basis) {
    select_neighbours();
  }

  const NodeSet& neighbours() const { return neighbours_; }

  // Only a child with an order has a spread apart from its mean.
  NodeSet spread_columns() const {
    if (!basis_.columns[child_].is_ordered) return {};
    const Spread spread = rows_.spread(selection_.factor(), response_);
    std::vector<std::pair<double, Node>> found;
    for (Node node = 0; node < basis_.columns.size(); ++node) {
      if (node == child_ || contains(neighbours_, node)) continue;
      const bool is_doubted = basis_.are_linked_by_lines(child_, node);
      const double hurdle = is_doubted ? kMaxGainOfCancelledPaths * rows_.moments().rows : 0;
      const auto pays = [&](NodeSpan given) {
        return rows_.spread_gain(basis_, spread, given, {&node, 1}, penalty_) - penalty_.per_arc;
      };
      if (pays({}) <= hurdle) continue;
      if (const double gain = pays(neighbours_); gain > hurdle) found.emplace_back(-gain, node);
    }
    std::ranges::sort(found);
    NodeSet best;
    for (const auto& [loss, node] : found) {
      if (best.size() < kMaxSpread) best = toggled(best, node);
    }
    return best;
  }

  // A score test of the product of each anchor with each other column, robust to unequal variance
  // along the anchor.
  std::vector<Findings::Pair> pairs(NodeSpan anchors, const Factors& factors,
                                    const kernels::GaussianKernels& kernels) const {
    const std::size_t size = rows_.size();
    const std::size_t contrasts = std::min(response_.entropies.size(), kMaxContrasts);
    std::vector<Node> anchor_of;
    std::vector<double> panels(kMaxAnchors * size), products(size);
    for (std::size_t place = 0; place < contrasts; ++place) {
      const std::vector<double> residuals = rows_.residuals(selection_.factor(), place);
      for (const Node anchor : anchors) {
        for (const Term term : basis_.columns[anchor].factors) {
          if (anchor_of.size() == kMaxAnchors) break;
          double squares = 0;
          for (std::size_t row = 0; row < size; ++row) {
            const double product = residuals[row] * rows_.values(term)[row];
            products[row] = product * rows_.weights()[row];
            squares += product * products[row];
          }
          if (squares <= kMinPivot * rows_.moments().rows) continue;
          const double scale = 1 / std::sqrt(squares);
          double* out = Factors::lane(panels, anchor_of.size(), size);
          for (std::size_t row = 0; row < size; ++row)
            out[row * kPanelWidth] = products[row] * scale;
          anchor_of.push_back(anchor);
        }
      }
    }
    std::vector<double> sums(kMaxAnchors * factors.stride);
    for (std::size_t left = 0; left < anchor_of.size(); left += kPanelWidth) {
      for (std::size_t right = 0; right < factors.terms.size(); right += kPanelWidth) {
        kernels.multiply_panels(&panels[left * size], &factors.panels[right * size], kPanelWidth,
                                size, &sums[left * factors.stride + right], factors.stride);
      }
    }
    return best_pairs(anchors, anchor_of, sums, factors);
  }

 private:
  double select(NodeSpan parents) {
    return selection_.select({rows_.moments(), penalty_, response_, parents, {}});
  }

  void select_neighbours() {
    Screen screen;
    for (double present = select({}); neighbours_.size() < kMaxNeighbours;) {
      screen.prepare(basis_, selection_.factor(), response_, penalty_, {});
      std::pair<double, Node> best{0, kNoNode};
      for (Node node = 0; node < basis_.columns.size(); ++node) {
        if (node == child_ || contains(neighbours_, node)) continue;
        const double gain = screen.of_column(basis_.columns[node]);
        if (gain > best.first) best = {gain, node};
      }
      if (best.second == kNoNode) return;
      const NodeSet more = toggled(neighbours_, best.second);
      const double score = select(more);
      if (score <= present + penalty_.per_arc) {
        select(neighbours_);
        return;
      }
      neighbours_ = more;
      present = score;
    }
  }

  std::vector<Findings::Pair> best_pairs(NodeSpan anchors, const std::vector<Node>& anchor_of,
                                         const std::vector<double>& sums,
                                         const Factors& factors) const {
    std::map<std::pair<Node, Node>, double> found;
    for (const Node anchor : anchors) {
      for (Node other = 0; other < basis_.columns.size(); ++other) {
        if (other == anchor || other == child_) continue;
        double squares = 0, terms = 0;
        for (std::size_t left = 0; left < anchor_of.size(); ++left) {
          if (anchor_of[left] != anchor) continue;
          for (std::size_t right = factors.first[other]; right < factors.first[other + 1];
               ++right) {
            squares += std::pow(sums[left * factors.stride + right], 2);
            ++terms;
          }
        }
        const double beyond = contains(anchors, other) ? 0 : penalty_.per_arc;
        const double gain =
            rows_.moments().rows / 2 * squares - penalty_.block(terms, beyond) - beyond;
        if (gain <= 0) continue;
        double& known = found[std::minmax(anchor, other)];
        known = std::max(known, gain);
      }
    }
    std::vector<Findings::Pair> ranked;
    for (const auto& [pair, gain] : found) ranked.push_back({pair.first, pair.second, gain});
    std::ranges::stable_sort(ranked, std::greater(), &Findings::Pair::gain);
    ranked.resize(std::min(ranked.size(), kMaxPairs));
    return ranked;
  }

  const Basis& basis_;
  const SampledRows& rows_;
  const Node child_;
  const Response& response_;
  const Penalty penalty_;
  Selection selection_;
  NodeSet neighbours_;
};

}  // namespace

void find_extras(const Basis& basis, const SampledRows& rows, NodeSpan children, Penalty penalty,
                 const kernels::GaussianKernels& kernels, std::vector<Findings>& findings,
                 Worker worker) {
  const Factors factors(basis, rows);
  worker.for_each(children.size(), [&](std::size_t index, Worker) {
    const Node child = children[index];
    if (basis.columns[child].responses.empty()) return;
    const Examination examination(basis, rows, child, penalty);
    NodeSet anchors = findings[child].spread = examination.spread_columns();
    for (const Node neighbour : examination.neighbours()) anchors.push_back(neighbour);
    findings[child].pairs = examination.pairs(anchors, factors, kernels);
  });
}

}  // namespace pgmkit::learn::score::basis
