// The scores of normal children.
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

 private:
  std::vector<GivenColumn> columns_;
  std::optional<Array<double>> weights_;
  std::vector<GivenSubsample> subsamples_;
  bool is_conditional_;
  std::shared_ptr<ExactFits> exact_fits_;
  py::function warn_;
  GaussianProblem problem_;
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
}

}  // namespace pgmkit::bindings
