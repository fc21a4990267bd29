// Regression nodes: their scores, and single fits.
#include "bindings/arrays.hpp"
#include "bindings/context.hpp"
#include "bindings/scorer_source.hpp"
#include "kernels/dispatch.hpp"
#include "learn/score/regression_scorer.hpp"
#include "local/regression/fitter.hpp"

namespace pgmkit::bindings {
namespace {

using local::regression::Criterion, math::Matrix, local::regression::Observations;

// Keeps alive the arrays that its observations borrow.
class RegressionData {
 public:
  // The link, the codes or values, the number of states, and the rows where it was set.
  using Variable = std::tuple<kernels::Link, py::array, std::uint32_t, OptionalArray<bool>>;

  RegressionData(const std::vector<Variable>& variables, std::size_t rows,
                 const OptionalArray<double>& weights, const OptionalArray<std::uint32_t>& groups,
                 std::size_t group_count, const std::string& kernel_name)
      : kernels(*kernels::kernels_named(kernel_name).regression) {
    if (rows == 0) throw py::value_error("need at least one row");
    observations.rows = rows;
    observations.weights = borrow(weights);
    observations.groups = borrow(groups);
    observations.group_count = group_count;
    for (const std::uint32_t group : observations.groups) {
      if (group >= group_count) throw py::value_error("a group's code is out of range");
    }
    for (const auto& [link, array, states, was_set] : variables) {
      Observations::Variable variable{link, {}, {}, borrow(was_set)};
      if (link == kernels::Link::logit) {
        variable.categories = view_columns({array}, {states}, rows)[0];
        arrays_.push_back(array);
      } else {
        variable.values = borrow(OptionalArray<double>(array));
      }
      observations.variables.push_back(variable);
    }
  }

  const kernels::RegressionKernels& kernels;
  Observations observations;

 private:
  template <class Item>
  std::span<const Item> borrow(const OptionalArray<Item>& array) {
    if (array) arrays_.push_back(*array);
    return view(array, observations.rows);
  }

  std::vector<py::array> arrays_;
};

class RegressionSource final : public ScorerSource {
 public:
  RegressionSource(RegressionData data, Criterion criterion, std::vector<double> penalties,
                   py::function on_failure)
      : data_(std::move(data)),
        score_{criterion, std::move(penalties)},
        on_failure_(std::move(on_failure)) {
    if (score_.penalty_per_parameter.size() != data_.observations.variables.size()) {
      throw py::value_error("need one penalty per column");
    }
  }

  std::unique_ptr<learn::score::LocalScorer> make(learn::score::Use use,
                                                  Worker worker) const override {
    const auto report = [this, use](Node child, NodeSpan parents,
                                    learn::score::FitFailure failure) {
      const py::gil_scoped_acquire gil;
      on_failure_(child, NodeSet(parents.begin(), parents.end()),
                  failure == learn::score::FitFailure::too_large, use == learn::score::Use::search);
    };
    const py::gil_scoped_release no_gil;
    return learn::score::make_regression_scorer(data_.observations, score_, data_.kernels, report,
                                                worker);
  }

  std::size_t search_bytes(std::size_t) const override {
    return learn::score::regression_scorer_bytes(data_.observations);
  }

 private:
  RegressionData data_;
  learn::score::RegressionScore score_;
  py::function on_failure_;
};

py::array_t<double> square_array(const Matrix& matrix) {
  const std::size_t size = matrix.size();
  return py::array_t<double>({size, size}, matrix.row(0).data());
}

// In the units of the design.
struct Fit {
  bool converged, is_at_infinity;
  double integration_error = 0;
  math::Vector point, offsets, centres, scales;
  std::vector<std::size_t> kept_terms;
  Matrix covariance, products;
};

// Fits the last column on all the others.
Fit fit_last(const RegressionData& data, Criterion criterion, Worker worker) {
  local::regression::Fitter fitter(data.observations, criterion, data.kernels, worker);
  local::regression::Effort effort(worker);
  Fit result;
  NodeSet parents;
  for (Node node = 0; node < fitter.design().node_count(); ++node) {
    parents.push_back(node);
    result.centres.push_back(fitter.design()[node].centre);
    result.scales.push_back(fitter.design()[node].scale);
  }
  if (parents.empty()) throw py::value_error("need a child");
  const Node child = parents.back();
  parents.pop_back();
  local::regression::GroupedMode fit = fitter.fit(child, parents, effort);
  result.kept_terms = fitter.kept_terms(child, parents, effort);
  const local::regression::Sample sample = fitter.design().sample(child, parents);
  if (fit.mode.converged && !fit.offsets.empty() && sample.link != kernels::Link::identity &&
      result.kept_terms.size() == sample.terms.size()) {
    result.integration_error =
        local::regression::integration_error(sample, fitter.design().group_starts(), fit, effort);
  }
  auto& [mode, offsets] = fit;
  result.converged = mode.converged;
  result.is_at_infinity = mode.is_at_infinity;
  result.point = std::move(mode.point);
  result.offsets = std::move(offsets);
  result.covariance = math::Cholesky::raising(mode.hessian).inverse();
  result.products = fitter.products(child, parents, effort);
  return result;
}

}  // namespace

void bind_regression(py::module_ module) {
  py::enum_<kernels::Link>(module, "Link")
      .value("identity", kernels::Link::identity)
      .value("logit", kernels::Link::logit)
      .value("log", kernels::Link::log);
  py::enum_<Criterion>(module, "Criterion")
      .value("likelihood", Criterion::likelihood)
      .value("laplace", Criterion::laplace);
  py::class_<RegressionData>(module, "RegressionData")
      .def(py::init<std::vector<RegressionData::Variable>, std::size_t, OptionalArray<double>,
                    OptionalArray<std::uint32_t>, std::size_t, std::string>());
  py::class_<RegressionSource, ScorerSource>(module, "RegressionSource")
      .def(py::init<RegressionData, Criterion, std::vector<double>, py::function>());
  py::class_<Fit>(module, "Fit")
      .def_readonly("converged", &Fit::converged)
      .def_readonly("is_at_infinity", &Fit::is_at_infinity)
      .def_readonly("integration_error", &Fit::integration_error)
      .def_readonly("point", &Fit::point)
      .def_readonly("offsets", &Fit::offsets)
      .def_readonly("centres", &Fit::centres)
      .def_readonly("scales", &Fit::scales)
      .def_readonly("kept_terms", &Fit::kept_terms)
      .def_property_readonly("covariance",
                             [](const Fit& fit) { return square_array(fit.covariance); })
      .def_property_readonly("products", [](const Fit& fit) { return square_array(fit.products); });
  module.def("fit_last", [](const RegressionData& data, Criterion criterion) {
    return without_gil({}, [&](Worker worker) { return fit_last(data, criterion, worker); });
  });
  module.attr("MAX_COEFFICIENTS") = local::regression::kMaxCoefficients;
}

}  // namespace pgmkit::bindings
