#include "learn/score/conditional_gaussian_scorer.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <utility>

#include "learn/score/moment_scores.hpp"
#include "learn/score/normal_score.hpp"
#include "local/regression/least_squares.hpp"

namespace pgmkit::learn::score {
namespace {

// Rounded values often tie in a few rows, so a collinear fit is believed only if it has this many
// rows beyond its predictors.
constexpr double kMinRowsForCollinearity = 10;

// A child's distribution with no parents, against which its cells are measured.
struct Marginal {
  const count::CrossProducts& products;  // of the child alone

  struct Credit {
    double log_likelihood;
    bool is_for_collinearity;
  };

  // `cell` has the child as its first term.
  Credit credit(const count::CrossProducts& cell, std::size_t predictors,
                const local::regression::LeastSquares::StableFit& fit) const {
    if (products.is_constant(0)) return {0, false};
    const double variance = relative_variance(cell, fit.unexplained);
    const bool is_exact = variance < math::kCollinearShare || fit.is_exact;
    const double share_of_rows = cell.weight() / products.weight();
    // So few rows are fitted exactly by necessity or by chance, so the regression gets no credit.
    if (cell.weight() <
        static_cast<double>(predictors) + (is_exact ? kMinRowsForCollinearity : kMinSpareRows)) {
      return {share_of_rows * normal_log_likelihood(products.weight(), products.log_squares(0)) +
                  (cell.weight() - products.weight() * products.share_of_squares(0, cell, 0)) / 2,
              false};
    }
    const double log_share = std::log(local::regression::floored(variance) * share_of_rows);
    return {normal_log_likelihood(cell.weight(), products.log_squares(0) + log_share), is_exact};
  }

  double relative_variance(const count::CrossProducts& cell, double left) const {
    const double share_of_squares = std::exp(cell.log_squares(0) - products.log_squares(0));
    return left * share_of_squares * products.weight() / cell.weight();
  }
};

// A search scores from raw moments. Where those lose too many digits, and for a few families, each
// cell's columns are centred and scaled before they are multiplied.
class ConditionalGaussianScorer final : public LocalScorer {
 public:
  ConditionalGaussianScorer(GaussianProblem problem, Use use, Worker worker)
      : problem_(std::move(problem)),
        use_(use),
        has_warned_(node_count()),
        bare_rows_({}, problem_.rows, {}, *problem_.kernels, worker),
        marginals_(node_count()),
        scratch_(worker.thread_count()) {
    worker.for_each(node_count(), [&](std::size_t index, Worker member) {
      const auto child = static_cast<Node>(index);
      if (!is_numeric(child)) return;
      std::vector<std::uint32_t> kept;
      const Subsample& subsample = problem_.subsamples[problem_.subsample_of[child]];
      marginals_[child].emplace(count::terms_of(problem_.columns, {&child, 1}),
                                problem_.rows_of(subsample, true, kept),
                                *problem_.kernels->gaussian, member);
    });
    if (use == Use::search) from_moments_.emplace(problem_, marginals_, worker);
  }

  std::size_t node_count() const override { return problem_.columns.size(); }

  Work work_per_family() const override { return (from_moments_ ? 4 : 20) * problem_.rows; }

  double score(Node child, NodeSpan parents, Worker worker) override {
    const MomentScores::Score quick = score_moments(child, parents, {}, worker).back();
    return quick.is_bound ? score_stably(child, parents, {}, {}, worker) : quick.value;
  }

  Outcome score_neighbours(const NeighbourRequest& request, std::span<double> scores,
                           Worker worker) override {
    Scratch& own = scratch_[worker.index()];
    own.work = 0;
    const Node child = request.child;
    NodeSet changes, numeric;
    for (Node node = 0; node < node_count(); ++node) {
      if (request.may_add[node] || (request.with_removals && contains(request.parents, node))) {
        changes.push_back(node);
      }
    }
    const auto quick = score_moments(child, request.parents, changes, worker);
    const double present = quick.back().is_bound
                               ? score_stably(child, request.parents, {}, {}, worker)
                               : quick.back().value;
    for (std::size_t index = 0; index < changes.size(); ++index) {
      const Node node = changes[index];
      if (!quick[index].is_bound) {
        scores[node] = quick[index].value;
      } else if (request.may_add[node] && quick[index].value < present + request.min_gain) {
        continue;
      } else if (is_numeric(node)) {
        numeric.push_back(node);
      } else {
        scores[node] = score_stably(child, toggled(request.parents, node), {}, {}, worker);
      }
    }
    if (!numeric.empty()) score_stably(child, request.parents, numeric, scores, worker);
    return {present, own.work};
  }

 private:
  struct alignas(128) Scratch {
    Configurations family;
    local::regression::LeastSquares fit;
    Work work = 0;
  };

  struct Total {
    double value = 0;
    bool has_collinearity = false;

    void add(Marginal::Credit credit) {
      value += credit.log_likelihood;
      has_collinearity |= credit.is_for_collinearity;
    }
  };

  struct Scores {
    Total present;
    std::vector<Total> toggled;
  };

  std::vector<MomentScores::Score> score_moments(Node child, NodeSpan parents, NodeSpan changes,
                                                 Worker worker) {
    if (!from_moments_ || marginals_[child]->is_constant(0)) {
      return std::vector(changes.size() + 1, MomentScores::Score{HUGE_VAL, true});
    }
    Scratch& own = scratch_[worker.index()];
    own.family.assign(problem_, bare_rows_, child, parents, worker);
    return from_moments_->score(child, own.family, changes, own.work, worker);
  }

  // Returns the family's score, sets those of the numeric `changes`, and tells of collinear fits.
  double score_stably(Node child, NodeSpan parents, NodeSpan changes, std::span<double> scores,
                      Worker worker) {
    const Scores found = score_cells(child, parents, changes, worker);
    for (std::size_t index = 0; index < changes.size(); ++index) {
      scores[changes[index]] = found.toggled[index].value;
      if (found.toggled[index].has_collinearity) {
        report(child, toggled(parents, changes[index]), worker);
      }
    }
    if (found.present.has_collinearity) report(child, {parents.begin(), parents.end()}, worker);
    return found.present.value;
  }

  // Any family that a search scores may end in its graph or its cache, so it warns at once. More
  // parents mostly repeat a collinear fit, so it names only those needed, and each child only once.
  void report(Node child, NodeSet parents, Worker worker) {
    if (use_ != Use::search) return problem_.collinearity->note(child, std::move(parents));
    if (has_warned_[child]) return;
    Work& work = scratch_[worker.index()].work;
    const Work before = work;  // it must not depend on which thread came first
    const auto fits_exactly = [&](NodeSpan fewer) {
      const bool is_exact = score_cells(child, fewer, {}, worker).present.has_collinearity;
      work = before;
      return is_exact;
    };
    NodeSet numeric = parents;
    std::erase_if(numeric, [&](Node parent) { return !is_numeric(parent); });
    // The scorer of plain regressions tells of a fit that holds in all rows.
    if (fits_exactly(numeric) || has_warned_[child].exchange(true)) return;
    for (const Node parent : NodeSet(parents)) {
      if (NodeSet fewer = toggled(parents, parent); fits_exactly(fewer)) parents = std::move(fewer);
    }
    problem_.collinearity->note(child, std::move(parents));
    problem_.warn();
  }

  bool is_numeric(Node node) const { return problem_.columns[node].is_numeric(); }

  // Scores the family, and each that differs from it in one of the numeric nodes `changes`.
  Scores score_cells(Node child, NodeSpan parents, NodeSpan changes, Worker worker) {
    Scratch& own = scratch_[worker.index()];
    Configurations& family = own.family;
    family.assign(problem_, bare_rows_, child, parents, worker);
    NodeSet nodes{child};  // then its numeric parents, then the additions
    nodes.insert(nodes.end(), family.numeric.begin(), family.numeric.end());
    const std::size_t predictors = nodes.size() - 1;
    std::vector<std::size_t> changed_terms;
    for (const Node node : changes) {
      if (!contains(parents, node)) nodes.push_back(node);
      changed_terms.push_back(std::ranges::find(nodes, node) - nodes.begin());
    }
    const std::vector<count::LinearTerm> terms = count::terms_of(problem_.columns, nodes);
    const Marginal marginal{*marginals_[child]};

    Scores scores{{}, std::vector<Total>(changes.size())};
    for (const count::RowSet& rows : family.cells) {
      const count::CrossProducts cell(terms, rows, *problem_.kernels->gaussian, worker);
      // Terms from 1 to `predictors` are in the family, unless changed.
      const auto left_with = [&](std::size_t changed) {
        own.fit.reset(cell);
        for (std::size_t term = 1; term <= predictors; ++term) {
          if (term != changed) own.fit.add(term);
        }
        if (changed > predictors) own.fit.add(changed);
        return own.fit.stabilise(own.fit.regress(0));
      };
      scores.present.add(marginal.credit(cell, predictors, left_with(0)));
      for (std::size_t index = 0; index < changes.size(); ++index) {
        const std::size_t term = changed_terms[index];
        scores.toggled[index].add(marginal.credit(
            cell, term > predictors ? predictors + 1 : predictors - 1, left_with(term)));
      }
      own.work += 1000 + 200 * terms.size();
    }
    own.work += problem_.rows * (8 + terms.size() * (4 + terms.size() / 32));

    scores.present.value -= family.penalty(predictors);
    for (std::size_t index = 0; index < changes.size(); ++index) {
      scores.toggled[index].value -=
          family.penalty(changed_terms[index] > predictors ? predictors + 1 : predictors - 1);
    }
    return scores;
  }

  const GaussianProblem problem_;
  const Use use_;
  std::vector<std::atomic<bool>> has_warned_;  // by child
  const count::Table bare_rows_;               // without columns, for a partition to start from
  std::vector<std::optional<count::CrossProducts>> marginals_;  // by numeric node
  std::optional<MomentScores> from_moments_;
  std::vector<Scratch> scratch_;
};

}  // namespace

std::unique_ptr<LocalScorer> make_conditional_gaussian_scorer(GaussianProblem problem, Use use,
                                                              Worker worker) {
  return std::make_unique<ConditionalGaussianScorer>(std::move(problem), use, worker);
}

std::size_t conditional_gaussian_scorer_bytes(const GaussianProblem& problem, std::size_t threads) {
  const auto numeric = std::ranges::count_if(problem.columns, &count::MixedColumn::is_numeric);
  return count::RowMajorTable::bytes(problem.columns, problem.rows) +
         threads *
             (count::CrossProducts::bytes(static_cast<std::size_t>(numeric)) + 64 * problem.rows);
}

}  // namespace pgmkit::learn::score
