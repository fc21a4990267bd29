#include "learn/score/collinearity_scorer.hpp"

#include <algorithm>
#include <utility>

namespace pgmkit::learn::score {
namespace {

class CollinearityScorer final : public LocalScorer {
 public:
  CollinearityScorer(std::unique_ptr<LocalScorer> scorer, const GaussianProblem& problem,
                     NodeSpan continuous)
      : scorer_(std::move(scorer)), problem_(problem), continuous_(continuous) {}

  std::size_t node_count() const override { return scorer_->node_count(); }
  Work work_per_family() const override { return scorer_->work_per_family(); }

  double score(Node child, NodeSpan parents, Worker worker) override {
    const double score = scorer_->score(child, parents, worker);
    NodeSet nodes(parents.begin(), parents.end());
    nodes.push_back(child);
    // A discrete child has no variance to lose, and a constant is named as a child anyway.
    examine(problem_, examined_terms(problem_, std::move(nodes)),
            problem_.subsamples[problem_.subsample_of[child]], contains(continuous_, child),
            worker);
    return score;
  }

  Outcome score_neighbours(const NeighbourRequest& request, std::span<double> scores,
                           Worker worker) override {
    return score_one_by_one(request, scores, worker);
  }

 private:
  const std::unique_ptr<LocalScorer> scorer_;
  const GaussianProblem& problem_;
  const NodeSpan continuous_;
};

}  // namespace

std::vector<count::LinearTerm> examined_terms(const GaussianProblem& problem, NodeSet nodes) {
  constexpr std::size_t kMaxIndicators = 1024;  // their cross-products take 8 MB
  const auto is_categorical = [&](Node node) { return !problem.columns[node].is_numeric(); };
  if (std::ranges::all_of(nodes, is_categorical)) return {};
  std::size_t indicators = 0;
  for (const Node node : nodes) {
    if (is_categorical(node)) indicators += problem.columns[node].term_count();
  }
  if (indicators > kMaxIndicators) std::erase_if(nodes, is_categorical);
  return count::terms_of(problem.columns, nodes);
}

void examine(const GaussianProblem& problem, std::span<const count::LinearTerm> terms,
             const Subsample& subsample, bool with_constants, Worker worker) {
  if (terms.empty()) return;
  std::vector<std::uint32_t> listed;
  const count::CrossProducts products(terms, problem.rows_of(subsample, true, listed),
                                      *problem.kernels->gaussian, worker);
  problem.collinearity->examine(terms, products, worker, with_constants);
}

std::unique_ptr<LocalScorer> make_collinearity_scorer(std::unique_ptr<LocalScorer> scorer,
                                                      const GaussianProblem& problem,
                                                      NodeSpan continuous) {
  return std::make_unique<CollinearityScorer>(std::move(scorer), problem, continuous);
}

}  // namespace pgmkit::learn::score
