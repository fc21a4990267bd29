// The scores of normal children.
#include <numeric>

#include "bindings/bindings.hpp"
#include "bindings/scorer_source.hpp"
#include "kernels/dispatch.hpp"
#include "score/conditional_gaussian_scorer.hpp"
#include "score/gaussian_scorer.hpp"

namespace pgmkit::bindings {
namespace {

template <class Item>
using Array = py::array_t<Item, py::array::c_style>;

// Numbers, or codes with their number of states.
using GivenColumn = std::pair<py::array, std::optional<std::uint32_t>>;
using GivenSubsample = std::pair<std::optional<Array<bool>>, double>;

template <class Item>
const Item* view_rows(const py::array& array, std::size_t rows) {
  if (!Array<Item>::check_(array) || array.ndim() != 1 ||
      static_cast<std::size_t>(array.size()) != rows) {
    throw py::value_error("need contiguous arrays of the right type, one entry per row");
  }
  return static_cast<const Item*>(array.data());
}

class GaussianSource final : public ScorerSource {
 public:
  GaussianSource(std::vector<GivenColumn> columns, std::size_t rows,
                 std::optional<Array<double>> weights, std::vector<GivenSubsample> subsamples,
                 std::vector<std::uint32_t> subsample_of, std::optional<WishartPrior> bge,
                 bool is_conditional, const std::string& kernels,
                 std::shared_ptr<ExactFits> exact_fits, py::function warn)
      : columns_(std::move(columns)),
        weights_(std::move(weights)),
        subsamples_(std::move(subsamples)),
        is_conditional_(is_conditional),
        exact_fits_(std::move(exact_fits)),
        warn_(std::move(warn)),
        problem_{{},
                 rows,
                 weights_ ? view_rows<double>(*weights_, rows) : nullptr,
                 {},
                 std::move(subsample_of),
                 bge,
                 &kernels_named(kernels),
                 exact_fits_.get(),
                 [this] {
                   const py::gil_scoped_acquire gil;
                   warn_();
                 }} {
    for (const auto& [array, states] : columns_) {
      problem_.columns.push_back(
          states ? MixedColumn{nullptr, view_columns({array}, {*states}, rows)[0]}
                 : MixedColumn{view_rows<double>(array, rows), {}});
    }
    for (const auto& [mask, penalty] : subsamples_) {
      problem_.subsamples.push_back({mask ? view_rows<bool>(*mask, rows) : nullptr, penalty});
    }
  }

  std::unique_ptr<LocalScorer> make(Use use, Worker worker) const override {
    std::unique_ptr<LocalScorer> scorer;
    {
      const py::gil_scoped_release no_gil;
      scorer = is_conditional_ ? make_conditional_gaussian_scorer(problem_, use, worker)
                               : make_gaussian_scorer(problem_, use, worker);
    }
    if (use == Use::search) warn_();
    return scorer;
  }

  std::size_t search_bytes(std::size_t threads) const override {
    return is_conditional_ ? conditional_gaussian_scorer_bytes(problem_, threads)
                           : gaussian_scorer_bytes(problem_);
  }

  const GaussianProblem& problem() const { return problem_; }

 private:
  std::vector<GivenColumn> columns_;
  std::optional<Array<double>> weights_;
  std::vector<GivenSubsample> subsamples_;
  bool is_conditional_;
  std::shared_ptr<ExactFits> exact_fits_;
  py::function warn_;
  GaussianProblem problem_;
};

// Indicators cost memory by their square, so with very many only the numeric columns are examined.
std::vector<LinearTerm> examined_terms(const GaussianProblem& problem, NodeSet nodes) {
  constexpr std::size_t kMostIndicators = 1024;
  const auto is_categorical = [&](Node node) { return !problem.columns[node].is_numeric(); };
  if (std::ranges::all_of(nodes, is_categorical)) return {};
  std::size_t indicators = 0;
  for (const Node node : nodes) {
    if (is_categorical(node)) indicators += problem.columns[node].term_count();
  }
  if (indicators > kMostIndicators) std::erase_if(nodes, is_categorical);
  return terms_of(problem.columns, nodes);
}

void examine(const GaussianProblem& problem, std::span<const LinearTerm> terms,
             const Subsample& subsample, bool with_constants, Worker worker) {
  if (terms.empty()) return;
  std::vector<std::uint32_t> listed;
  const CrossProducts products(terms, problem.rows_of(subsample, true, listed),
                               *problem.kernels->gaussian, worker);
  problem.exact_fits->examine(terms, products, worker, with_constants);
}

class ExaminingScorer final : public LocalScorer {
 public:
  ExaminingScorer(std::unique_ptr<LocalScorer> scorer, const GaussianProblem& problem,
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

// Gives another source's scores, and looks for the constant and collinear columns that it does not.
class ExaminingSource final : public ScorerSource {
 public:
  ExaminingSource(py::object source, py::object gaussians, NodeSet continuous,
                  bool examines_searches)
      : owners_(source, gaussians),
        source_(source.cast<const ScorerSource&>()),
        problem_(gaussians.cast<const GaussianSource&>().problem()),
        continuous_(std::move(continuous)) {
    if (!examines_searches) return;
    NodeSet nodes(problem_.columns.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    search_terms_ = examined_terms(problem_, std::move(nodes));
  }

  std::unique_ptr<LocalScorer> make(Use use, Worker worker) const override {
    if (use != Use::search) {
      return std::make_unique<ExaminingScorer>(source_.make(use, worker), problem_, continuous_);
    }
    {
      const py::gil_scoped_release no_gil;
      examine(problem_, search_terms_, problem_.subsamples[0], true, worker);
    }
    problem_.warn();
    return source_.make(use, worker);
  }

  // The products are freed before the scorer is made.
  std::size_t search_bytes(std::size_t threads) const override {
    return std::max(source_.search_bytes(threads), 2 * CrossProducts::bytes(search_terms_.size()));
  }

 private:
  std::pair<py::object, py::object> owners_;
  const ScorerSource& source_;
  const GaussianProblem& problem_;
  NodeSet continuous_;
  std::vector<LinearTerm> search_terms_;
};

}  // namespace

void bind_gaussian(py::module_ module) {
  py::class_<WishartPrior>(module, "WishartPrior").def(py::init<double, double>());
  py::class_<ExactFits, std::shared_ptr<ExactFits>>(module, "ExactFits")
      .def(py::init<>())
      .def("take", [](ExactFits& fits) {
        const auto [functions, has_too_few_rows] = fits.take();
        return std::pair(std::vector(functions.begin(), functions.end()), has_too_few_rows);
      });
  py::class_<GaussianSource, ScorerSource>(module, "GaussianSource")
      .def(py::init<std::vector<GivenColumn>, std::size_t, std::optional<Array<double>>,
                    std::vector<GivenSubsample>, std::vector<std::uint32_t>,
                    std::optional<WishartPrior>, bool, std::string, std::shared_ptr<ExactFits>,
                    py::function>());
  py::class_<ExaminingSource, ScorerSource>(module, "ExaminingSource")
      .def(py::init<py::object, py::object, NodeSet, bool>());
}

}  // namespace pgmkit::bindings
