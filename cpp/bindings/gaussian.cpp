// The scores of normal children.
#include <numeric>

#include "bindings/arrays.hpp"
#include "bindings/context.hpp"
#include "bindings/scorer_source.hpp"
#include "kernels/dispatch.hpp"
#include "learn/score/collinearity_scorer.hpp"
#include "learn/score/conditional_gaussian_scorer.hpp"
#include "learn/score/gaussian_scorer.hpp"
#include "learn/score/normality.hpp"

namespace pgmkit::bindings {
namespace {

// Numbers, or codes with their number of states.
using GivenColumn = std::pair<py::array, std::optional<std::uint32_t>>;
using GivenSubsample = std::pair<OptionalArray<bool>, double>;

class GaussianSource final : public ScorerSource {
 public:
  GaussianSource(std::vector<GivenColumn> columns, std::size_t rows, OptionalArray<double> weights,
                 std::vector<GivenSubsample> subsamples, std::vector<std::uint32_t> subsample_of,
                 std::vector<bool> may_be_parent, std::optional<learn::score::WishartPrior> bge,
                 bool is_conditional, const std::string& kernels,
                 std::shared_ptr<learn::score::Collinearity> collinearity, py::function warn)
      : columns_(std::move(columns)),
        weights_(std::move(weights)),
        subsamples_(std::move(subsamples)),
        is_conditional_(is_conditional),
        collinearity_(std::move(collinearity)),
        warn_(std::move(warn)),
        problem_{{},
                 rows,
                 view(weights_, rows).data(),
                 {},
                 std::move(subsample_of),
                 std::move(may_be_parent),
                 bge,
                 &kernels::kernels_named(kernels),
                 collinearity_.get(),
                 [this] {
                   const py::gil_scoped_acquire gil;
                   warn_();
                 }} {
    if (problem_.may_be_parent.size() != columns_.size()) {
      throw py::value_error("need to know of each column whether it may be a parent");
    }
    for (const auto& [array, states] : columns_) {
      problem_.columns.push_back(
          states ? count::MixedColumn{nullptr, view_columns({array}, {*states}, rows)[0]}
                 : count::MixedColumn{view_as<double>(array, rows).data(), {}});
    }
    for (const auto& [mask, penalty] : subsamples_) {
      problem_.subsamples.push_back({view(mask, rows).data(), penalty});
    }
  }

  std::unique_ptr<learn::score::LocalScorer> make(learn::score::Use use,
                                                  Worker worker) const override {
    std::unique_ptr<learn::score::LocalScorer> scorer;
    {
      const py::gil_scoped_release no_gil;
      scorer = is_conditional_
                   ? learn::score::make_conditional_gaussian_scorer(problem_, use, worker)
                   : learn::score::make_gaussian_scorer(problem_, use, worker);
    }
    if (use == learn::score::Use::search) warn_();
    return scorer;
  }

  std::size_t search_bytes(std::size_t threads) const override {
    return is_conditional_ ? learn::score::conditional_gaussian_scorer_bytes(problem_, threads)
                           : learn::score::gaussian_scorer_bytes(problem_);
  }

  const learn::score::GaussianProblem& problem() const { return problem_; }

 private:
  std::vector<GivenColumn> columns_;
  OptionalArray<double> weights_;
  std::vector<GivenSubsample> subsamples_;
  bool is_conditional_;
  std::shared_ptr<learn::score::Collinearity> collinearity_;
  py::function warn_;
  learn::score::GaussianProblem problem_;
};

// Gives another source's scores, and looks for the constant and collinear columns that it does not.
class CollinearitySource final : public ScorerSource {
 public:
  CollinearitySource(py::object source, py::object gaussians, NodeSet continuous,
                     bool examines_searches)
      : owners_(source, gaussians),
        source_(source.cast<const ScorerSource&>()),
        problem_(gaussians.cast<const GaussianSource&>().problem()),
        continuous_(std::move(continuous)) {
    if (!examines_searches) return;
    NodeSet nodes(problem_.columns.size());
    std::iota(nodes.begin(), nodes.end(), 0);
    search_terms_ = learn::score::examined_terms(problem_, std::move(nodes));
  }

  std::unique_ptr<learn::score::LocalScorer> make(learn::score::Use use,
                                                  Worker worker) const override {
    if (use != learn::score::Use::search) {
      return learn::score::make_collinearity_scorer(source_.make(use, worker), problem_,
                                                    continuous_);
    }
    {
      const py::gil_scoped_release no_gil;
      learn::score::examine(problem_, search_terms_, problem_.subsamples[0], true, worker);
    }
    problem_.warn();
    return source_.make(use, worker);
  }

  // The products are freed before the scorer is made.
  std::size_t search_bytes(std::size_t threads) const override {
    return std::max(source_.search_bytes(threads),
                    2 * count::CrossProducts::bytes(search_terms_.size()));
  }

 private:
  std::pair<py::object, py::object> owners_;
  const ScorerSource& source_;
  const learn::score::GaussianProblem& problem_;
  NodeSet continuous_;
  std::vector<count::LinearTerm> search_terms_;
};

bool is_jointly_normal(const std::vector<Reals>& arrays, std::size_t rows,
                       const OptionalArray<double>& weights, const Array<std::int64_t>& chosen,
                       const Reals& shares, std::size_t max_paired_columns,
                       const std::string& kernels, const Context& context) {
  std::vector<const double*> columns;
  for (const Reals& array : arrays) columns.push_back(view(array, rows).data());
  const auto is_row = [&](std::int64_t row) { return static_cast<std::size_t>(row) < rows; };
  if (!std::ranges::all_of(view(chosen), is_row)) throw py::value_error("no such row");
  const learn::score::NormalitySample sample{columns,
                                             rows,
                                             view(weights, rows).data(),
                                             view(chosen),
                                             view(shares, view(chosen).size()),
                                             max_paired_columns};
  return without_gil(context, [&](Worker worker) {
    return learn::score::is_jointly_normal(sample, *kernels::kernels_named(kernels).gaussian,
                                           worker);
  });
}

}  // namespace

void bind_gaussian(py::module_ module) {
  module.def("is_jointly_normal", is_jointly_normal);
  py::class_<learn::score::WishartPrior>(module, "WishartPrior").def(py::init<double, double>());
  py::class_<learn::score::Collinearity, std::shared_ptr<learn::score::Collinearity>>(
      module, "Collinearity")
      .def(py::init<>())
      .def("take", [](learn::score::Collinearity& found) {
        const auto [functions, has_too_few_rows] = found.take();
        return std::pair(std::vector(functions.begin(), functions.end()), has_too_few_rows);
      });
  py::class_<GaussianSource, ScorerSource>(module, "GaussianSource")
      .def(py::init<std::vector<GivenColumn>, std::size_t, OptionalArray<double>,
                    std::vector<GivenSubsample>, std::vector<std::uint32_t>, std::vector<bool>,
                    std::optional<learn::score::WishartPrior>, bool, std::string,
                    std::shared_ptr<learn::score::Collinearity>, py::function>());
  py::class_<CollinearitySource, ScorerSource>(module, "CollinearitySource")
      .def(py::init<py::object, py::object, NodeSet, bool>());
}

}  // namespace pgmkit::bindings
