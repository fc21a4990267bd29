#include "learn/score/gaussian_scorer.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <utility>

#include "learn/score/normal_score.hpp"
#include "local/regression/least_squares.hpp"

namespace pgmkit::learn::score {
namespace {

class GaussianScorer final : public LocalScorer {
 public:
  GaussianScorer(GaussianProblem problem, Use use, Worker worker)
      : problem_(std::move(problem)),
        first_term_{0},
        has_warned_(node_count()),
        scratch_(worker.thread_count()) {
    for (Node node = 0; node < node_count(); ++node) {
      first_term_.push_back(first_term_.back() + problem_.columns[node].term_count());
      if (!problem_.columns[node].is_numeric()) categorical_.push_back(node);
      if (!problem_.may_be_parent[node]) childless_.push_back(node);
    }
    if (use == Use::search) multiply_all(worker);
  }

  std::size_t node_count() const override { return problem_.columns.size(); }

  // By an update, which is how a search gets nearly all of its scores.
  Work work_per_family() const override { return 20; }
  Work work_per_listed_family() const override { return 200; }

  double score(Node child, NodeSpan parents, Worker worker) override {
    if (products_.empty() || !have_products(parents))
      return score_from_rows(child, parents, worker);
    return refit(child, parents, worker);
  }

  Outcome score_neighbours(const NeighbourRequest& request, std::span<double> scores,
                           Worker worker) override {
    std::uint8_t adds_childless = 0;
    for (const Node node : childless_) adds_childless |= request.may_add[node];
    if (adds_childless || !have_products(request.parents)) {
      return score_one_by_one(request, scores, worker);
    }
    Scratch& own = scratch_[worker.index()];
    const Regression present = regress(request.child, request.parents, own.fit);
    report(request.child, request.parents, present, worker);
    own.work = 400 + present.terms * present.terms * (4 + present.terms / 6);
    if (!products_for(request.child).is_constant(first_term_[request.child])) {
      score_numeric_additions(request, present, scores, worker);
      score_categorical_additions(request, present, scores, worker);
    }
    if (request.with_removals) score_removals(request, present, scores, worker);
    return {present.score, own.work};
  }

 private:
  struct alignas(128) Scratch {
    local::regression::LeastSquares fit, spare;
    std::vector<Node> candidates;
    std::vector<std::size_t> candidate_terms;
    Work work = 0;
  };

  struct Regression {
    std::size_t terms;  // with any that are redundant
    double unexplained, log_determinant, score;
    bool is_exact;
    local::regression::Conditioning conditioning;
  };

  bool have_products(NodeSpan parents) const {
    return std::ranges::all_of(parents, [&](Node node) { return problem_.may_be_parent[node]; });
  }

  // Whether an update is too rough, so that the neighbour needs a fit of its own.
  bool needs_refit(Node child, const Regression& present,
                   local::regression::Conditioning conditioning, double unexplained) const {
    return !problem_.bge &&
           conditioning.is_ill_conditioned(unexplained, update_margin(child, present));
  }

  // Large families are costly to refit and too many to list, so their updates need only rank well.
  double update_margin(Node child, const Regression& present) const {
    constexpr std::size_t kMaxTermsEnumerated = 12;
    return present.terms > kMaxTermsEnumerated ? 1e-13 : 1e-12 * products_for(child).weight();
  }

  double refit(Node child, NodeSpan parents, Worker worker) {
    worker.checkpoint();
    Scratch& own = scratch_[worker.index()];
    const Regression found = regress(child, parents, own.spare);
    own.work += 100 + found.terms * found.terms * (3 + found.terms / 8);
    report(child, parents, found, worker);
    return found.score;
  }

  // All the rows were examined at the start, but a fit may be exact only in those that are kept.
  void report(Node child, NodeSpan parents, const Regression& found, Worker worker) {
    if (!found.is_exact || problem_.subsample_of[child] == 0 || has_warned_[child].exchange(true)) {
      return;
    }
    score_from_rows(child, parents, worker);
    problem_.warn();
  }

  void multiply_all(Worker worker) {
    NodeSet nodes(node_count());
    std::iota(nodes.begin(), nodes.end(), 0);
    const std::vector<count::LinearTerm> terms = count::terms_of(problem_.columns, nodes);
    std::vector<std::uint32_t> listed;
    std::vector<bool> may_predict;
    for (const count::LinearTerm& term : terms)
      may_predict.push_back(problem_.may_be_parent[term.node]);
    const auto multiply = [&](const Subsample& subsample) {
      const count::RowSet rows = problem_.rows_of(subsample, true, listed);
      return count::CrossProducts(terms, rows, *problem_.kernels->gaussian, worker, may_predict);
    };
    products_.push_back(multiply(problem_.subsamples[0]));
    // Subtraction rounds differently from a score call, which near-singular fits would magnify.
    const bool may_subtract = !problem_.collinearity->examine(terms, products_[0], worker);
    if (may_subtract && problem_.subsamples.size() > 1) whole_ = products_[0];
    for (const Subsample& subsample : std::span(problem_.subsamples).subspan(1)) {
      std::optional<count::CrossProducts> rest;
      if (whole_) rest = whole_->without(terms, problem_.rows_of(subsample, false, listed), worker);
      products_.push_back(rest ? std::move(*rest) : multiply(subsample));
    }
    for (count::CrossProducts& products : products_) add_prior(products, worker);
  }

  void add_prior(count::CrossProducts& products, Worker worker) const {
    if (problem_.bge) products.add_ridge(NormalScore::ridge(*problem_.bge), worker);
  }

  const count::CrossProducts& products_for(Node child) const {
    return products_[problem_.subsample_of[child]];
  }

  const Subsample& subsample_for(Node child) const {
    return problem_.subsamples[problem_.subsample_of[child]];
  }

  NormalScore formula(Node child, const count::CrossProducts& products, std::size_t response,
                      std::size_t terms) const {
    if (problem_.bge) return NormalScore::bge(products, response, terms, *problem_.bge);
    return NormalScore::likelihood(products, response, terms,
                                   subsample_for(child).penalty_per_parameter);
  }

  NormalScore formula(Node child, std::size_t terms) const {
    return formula(child, products_for(child), first_term_[child], terms);
  }

  static Regression finish(local::regression::LeastSquares& fit, std::size_t response,
                           std::size_t terms, const NormalScore& score) {
    const double unexplained = fit.regress(response);
    if (score.needs_determinant()) {  // BGe, whose prior keeps the products regular
      const double log_determinant = fit.log_determinant();
      return {terms, unexplained, log_determinant, score(unexplained, log_determinant), false, {}};
    }
    const auto [stable, is_exact, conditioning] = fit.stabilise(unexplained);
    return {terms, stable, 0, score(stable, 0), is_exact, conditioning};
  }

  // Multiplies only the family's own columns, with the very same result.
  double score_from_rows(Node child, NodeSpan parents, Worker worker) {
    NodeSet nodes(parents.begin(), parents.end());
    nodes.push_back(child);
    const std::vector<count::LinearTerm> terms = count::terms_of(problem_.columns, nodes);
    std::vector<std::uint32_t> listed;
    count::CrossProducts products(terms, problem_.rows_of(subsample_for(child), true, listed),
                                  *problem_.kernels->gaussian, worker);
    problem_.collinearity->examine(terms, products, worker);
    add_prior(products, worker);
    const std::size_t last = terms.size() - 1;
    local::regression::LeastSquares& fit = scratch_[worker.index()].spare;
    fit.reset(products);
    for (std::size_t term = 0; term < last; ++term) fit.add(term);
    return finish(fit, last, last, formula(child, products, last, last)).score;
  }

  // Adds the nodes to a fit that has `terms` already.
  Regression extend(Node child, NodeSpan nodes, std::size_t terms,
                    local::regression::LeastSquares& fit) const {
    for (const Node node : nodes) {
      for (std::size_t term = first_term_[node]; term < first_term_[node + 1]; ++term, ++terms) {
        fit.add(term);
      }
    }
    return finish(fit, first_term_[child], terms, formula(child, terms));
  }

  Regression regress(Node child, NodeSpan parents, local::regression::LeastSquares& fit) const {
    fit.reset(products_for(child));
    return extend(child, parents, 0, fit);
  }

  void score_numeric_additions(const NeighbourRequest& request, const Regression& present,
                               std::span<double> scores, Worker worker) {
    Scratch& own = scratch_[worker.index()];
    const count::CrossProducts& products = products_for(request.child);
    const NormalScore score = formula(request.child, present.terms + 1);
    const double max_unexplained = score.max_unexplained(present.score + request.min_gain);
    if (max_unexplained < math::kCollinearShare) return;  // not even a collinear fit gains enough
    const double min_explained = std::max(0.0, present.unexplained - max_unexplained);
    // Rounding hides what a nearly redundant candidate explains, so it is never screened out.
    const double min_screened = 10 * math::kCollinearShare / present.conditioning.min_variance;
    const auto asked = static_cast<std::size_t>(std::ranges::count(request.may_add, 1));
    const bool takes_all = categorical_.empty() && 2 * asked > node_count();
    own.candidates.resize(node_count());
    std::size_t count = 0;
    local::regression::LeastSquares::Partials partials;
    if (takes_all) {
      partials = own.fit.partial_out_all();
      for (Node node = 0; node < node_count(); ++node) {
        const double variance = partials.variances[node], covariance = partials.covariances[node];
        own.candidates[count] = node;
        count += request.may_add[node] & ((covariance * covariance >= min_explained * variance) |
                                          (variance < min_screened));
      }
    } else {
      own.candidate_terms.clear();
      for (Node node = 0; node < node_count(); ++node) {
        if (!request.may_add[node] || !problem_.columns[node].is_numeric()) continue;
        own.candidates[count++] = node;
        own.candidate_terms.push_back(first_term_[node]);
      }
      partials = own.fit.partial_out(own.candidate_terms);
    }
    for (std::size_t index = 0; index < count; ++index) {
      const Node node = own.candidates[index];
      if (products.is_constant(first_term_[node])) continue;
      const double variance = partials.variances[takes_all ? node : index];
      const double covariance = partials.covariances[takes_all ? node : index];
      double unexplained = present.unexplained, log_determinant = present.log_determinant;
      if (variance >= math::kCollinearShare) {
        unexplained -= covariance * covariance / variance;
        if (score.needs_determinant()) {
          log_determinant += std::log(variance) + products.log_squares(first_term_[node]);
        }
      }
      const local::regression::Conditioning conditioning =
          present.conditioning.changed(variance, present.unexplained - unexplained);
      scores[node] = needs_refit(request.child, present, conditioning, unexplained)
                         ? refit(request.child, toggled(request.parents, node), worker)
                         : score(unexplained, log_determinant);
    }
    own.work += asked * (80 + present.terms * (present.terms + 6)) / 32 + 12 * count;
  }

  void score_categorical_additions(const NeighbourRequest& request, const Regression& present,
                                   std::span<double> scores, Worker worker) {
    Scratch& own = scratch_[worker.index()];
    const std::size_t size = own.fit.predictors().size();
    for (const Node node : categorical_) {
      const std::size_t added = problem_.columns[node].term_count();
      if (!request.may_add[node] || added == 0) continue;
      worker.checkpoint();
      const Regression extended = extend(request.child, {&node, 1}, present.terms, own.fit);
      scores[node] = extended.score;
      if (extended.is_exact)
        report(request.child, toggled(request.parents, node), extended, worker);
      own.fit.truncate(present.terms);
      own.work += 100 + (added + 1) * (size + added) * (size + added) / 2;
    }
  }

  void score_removals(const NeighbourRequest& request, const Regression& present,
                      std::span<double> scores, Worker worker) {
    Scratch& own = scratch_[worker.index()];
    const auto has_one_term = [&](Node node) { return problem_.columns[node].term_count() == 1; };
    // Leaving one predictor out can bring a redundant one back in.
    if (own.fit.predictors().size() < present.terms ||
        !std::ranges::all_of(request.parents, has_one_term)) {
      for (const Node parent : request.parents) {
        scores[parent] = refit(request.child, toggled(request.parents, parent), worker);
      }
      return;
    }
    if (present.terms == 0) return;
    const double left = own.fit.regress(first_term_[request.child]);
    const NormalScore score = formula(request.child, present.terms - 1);
    const Node* parent = request.parents.data();
    for (const auto [coefficient, variance] : own.fit.examine_predictors()) {
      double log_determinant = present.log_determinant;
      if (score.needs_determinant()) {
        log_determinant -=
            std::log(variance) + products_for(request.child).log_squares(first_term_[*parent]);
      }
      const double lost = coefficient * coefficient * variance;
      scores[*parent] =
          needs_refit(request.child, present, present.conditioning.changed(1, lost), left + lost)
              ? refit(request.child, toggled(request.parents, *parent), worker)
              : score(left + lost, log_determinant);
      ++parent;
    }
  }

  const GaussianProblem problem_;
  std::vector<std::size_t> first_term_;        // by node, and one more
  std::vector<std::atomic<bool>> has_warned_;  // by child
  NodeSet categorical_, childless_;
  std::optional<count::CrossProducts> whole_;   // without the prior, for subsamples to borrow from
  std::vector<count::CrossProducts> products_;  // by subsample; only for a search
  std::vector<Scratch> scratch_;
};

}  // namespace

std::unique_ptr<LocalScorer> make_gaussian_scorer(GaussianProblem problem, Use use, Worker worker) {
  return std::make_unique<GaussianScorer>(std::move(problem), use, worker);
}

std::size_t gaussian_scorer_bytes(const GaussianProblem& problem) {
  std::size_t terms = 0;
  for (const count::MixedColumn& column : problem.columns) terms += column.term_count();
  // A child with few rows left out holds those, and the products of the parents that it tries.
  constexpr std::size_t kUsualParentsTried = 32;
  std::vector<std::size_t> children(problem.subsamples.size());
  for (const std::uint32_t subsample : problem.subsample_of) ++children[subsample];
  std::size_t bytes = (children.size() > 1 ? 3 : 2) * count::CrossProducts::bytes(terms);
  for (std::size_t index = 1; index < children.size(); ++index) {
    const bool* mask = problem.subsamples[index].left_out;
    const auto left_out = static_cast<std::size_t>(std::count(mask, mask + problem.rows, true));
    const std::size_t tried = std::min(terms, kUsualParentsTried * children[index]);
    bytes += count::CrossProducts::are_few(left_out, terms)
                 ? (left_out + tried + 10) * terms * sizeof(double)
                 : count::CrossProducts::bytes(terms);
  }
  return bytes;
}

}  // namespace pgmkit::learn::score
