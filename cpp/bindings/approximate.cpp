// pgmkit._core.approximate: samplers, variational methods and Gaussian networks.
#include <cstring>
#include <map>

#include "bindings/context.hpp"
#include "bindings/network_columns.hpp"
#include "inference/approximate/gaussian_model.hpp"
#include "inference/approximate/queries.hpp"
#include "inference/approximate/table_model.hpp"
#include "inference/mixed/network_model.hpp"

namespace pgmkit::inference::approximate {
namespace {

using namespace bindings;

// One call of a query. It reads the arguments from the attributes of a Python object.
class Call {
 public:
  Call(const Model& model, const py::object& request)
      : model_(model),
        columns_(request.attr("columns").cast<std::vector<std::optional<py::array>>>()),
        groups_(request.attr("groups").cast<Groups>()),
        seed_(request.attr("seed").cast<std::uint64_t>()),
        samples_(request.attr("samples").cast<std::size_t>()),
        context_(request.attr("context").cast<Context>()) {
    const States& states = model.states();
    const std::size_t count = questions_.count = request.attr("count").cast<std::size_t>();
    Question& shared = questions_.shared;
    shared.values.assign(states.size(), kMissing);
    shared.is_set.resize(states.size());
    shared.likelihoods.resize(states.size());
    shared.group =
        request.attr("group").cast<std::optional<std::uint32_t>>().value_or(model::kNewGroup);
    for (const bool is_set : {false, true}) {
      const py::object known = request.attr(is_set ? "do" : "observed");
      for (const auto& [variable, value] : known.cast<std::map<Node, double>>()) {
        if (states.at(variable) != 0 && !(value >= 0 && value < states[variable])) {
          throw py::value_error("a code is not one of its variable's");
        }
        shared.values[variable] = value;
        shared.is_set[variable] = is_set;
      }
    }
    using Likelihoods = std::map<Node, std::vector<double>>;
    for (const auto& [variable, weights] : request.attr("likelihoods").cast<Likelihoods>()) {
      if (weights.size() != states.at(variable)) throw py::value_error("need a weight per state");
      shared.likelihoods[variable] = weights;
    }
    using Ranges = std::map<Node, std::pair<double, double>>;
    for (const auto& [variable, ends] : request.attr("ranges").cast<Ranges>()) {
      if (states.at(variable) != 0) throw py::value_error("only a number has a range");
      shared.ranges[variable] = {ends.first, ends.second};
    }
    if (samples_ == 0) throw py::value_error("need some samples");
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      questions_.rows.columns.push_back(view_column(columns_[index], states.at(index), count));
    }
    questions_.rows.groups = view(groups_, count).data();
  }

  std::size_t count() const { return questions_.count; }

  // Runs the query without the GIL. Returns a row of five numbers for each finding.
  template <class Query>
  Reals run(Query query) const {
    std::atomic<std::size_t> done = 0;
    const std::vector<Finding> findings = without_gil(
        context_,
        [&](Worker caller) {
          return query(Job{model_, questions_, seed_, samples_, done}, caller);
        },
        [&] { return progress_of(done, count()); });
    Reals result({count(), std::size_t{5}});
    double* next = result.mutable_data();
    for (const Finding& found : findings) {
      *next++ = static_cast<double>(found.outcome);
      *next++ = found.log_evidence;
      *next++ = std::sqrt(found.log_evidence_variance);
      *next++ = found.effective_samples;
      *next++ = found.methods;
    }
    return result;
  }

 private:
  const Model& model_;
  std::vector<std::optional<py::array>> columns_;
  Groups groups_;
  std::uint64_t seed_;
  std::size_t samples_;
  Context context_;
  Questions questions_;
};

Reals zeros(std::size_t rows, std::size_t width) {
  Reals array({rows, width});
  std::fill_n(array.mutable_data(), rows * width, 0.0);
  return array;
}

// A row for each term.
using Terms = Reals;
constexpr std::size_t kTermWidth = sizeof(MixtureTerm) / sizeof(double);

Terms as_array(const NumberDistribution& terms) {
  return Terms({terms.size(), kTermWidth}, reinterpret_cast<const double*>(terms.data()));
}

NumberDistribution from_array(const Terms& array) {
  NumberDistribution terms(static_cast<std::size_t>(array.size()) / kTermWidth);
  if (terms.empty()) throw py::value_error("need some terms");
  std::memcpy(terms.data(), array.data(), terms.size() * sizeof(MixtureTerm));
  return terms;
}

// With `levels`, each target is a number, whose quantiles come last. Otherwise what comes last is
// the distribution of each number in the first target, if it `keeps_distributions`.
py::tuple estimate_targets(const Model& model, const py::object& request,
                           const std::vector<NodeSet>& joints, const std::vector<double>& levels,
                           bool keeps_distributions) {
  const Call call(model, request);
  std::vector<Reals> values, errors, extras;
  std::vector<Target> targets;
  std::vector<NumberDistribution> distributions;
  for (const NodeSet& variables : joints) {
    if (variables.empty() || std::ranges::max(variables) >= model.states().size()) {
      throw py::value_error("need some of the model's variables");
    }
    const std::size_t width = slot_width(model.states(), variables);
    const auto add_zeros = [&](std::vector<Reals>& arrays, std::size_t size) {
      return arrays.emplace_back(zeros(call.count(), size)).mutable_data();
    };
    targets.push_back({variables, width, add_zeros(values, width), add_zeros(errors, width)});
    if (model.states()[variables[0]] != 0) continue;
    if (!levels.empty() && variables.size() == 1) {
      targets.back().levels = levels;
      targets.back().quantiles = add_zeros(extras, levels.size());
    } else if (keeps_distributions && call.count() == 1 && targets.size() == 1) {
      distributions.resize(variables.size());
      targets.back().distributions = distributions;
    }
  }
  const Reals findings =
      call.run([&](const Job& job, Worker caller) { return estimate(job, targets, caller); });
  std::ranges::transform(distributions, std::back_inserter(extras), as_array);
  return py::make_tuple(findings, values, errors, extras);
}

// With no copies, each row gets its mode.
py::tuple fill_rows(const Model& model, const py::object& request,
                    std::optional<std::size_t> copies) {
  const Call call(model, request);
  const NewColumns filled(model.states(), call.count() * copies.value_or(1));
  const inference::approximate::Table table{model.states(), filled.storage};
  const Reals findings = call.run([&](const Job& job, Worker caller) {
    return copies ? complete(job, *copies, table, caller) : find_modes(job, table, caller);
  });
  return py::make_tuple(findings, filled.arrays);
}

std::unique_ptr<Model> table_model(const model::FactorGraph& graph, int method, double max_bytes) {
  return std::make_unique<TableModel>(graph, static_cast<Method>(method), max_bytes);
}

std::unique_ptr<Model> network_model(const model::Network& network, States states,
                                     std::vector<bool> has_zeros, bool always_moves,
                                     bool may_be_exact) {
  return std::make_unique<mixed::NetworkModel>(
      network, std::move(states), std::move(has_zeros),
      mixed::NetworkModel::Options{always_moves, may_be_exact});
}

std::vector<double> mixture_quantiles(const Terms& array, std::vector<double> levels) {
  const NumberDistribution terms = from_array(array);
  without_gil({}, [&](Worker worker) {
    worker.for_each(levels.size(),
                    [&](std::size_t at, Worker) { levels[at] = quantile_of(terms, levels[at]); });
  });
  return levels;
}

double mixture_probability(const Terms& array, double low, double high) {
  return probability_between(from_array(array), low, high);
}

using Numbers = std::vector<double>;
std::unique_ptr<Model> gaussian_model(
    const std::vector<std::tuple<NodeSet, Numbers, double, double, Numbers>>& listed) {
  std::vector<GaussianNode> nodes;
  for (const auto& [parents, coefficients, sd, group_sd, offsets] : listed) {
    nodes.push_back({parents, coefficients, sd, group_sd, offsets});
  }
  return without_gil(
      {}, [&](Worker worker) { return std::make_unique<GaussianModel>(std::move(nodes), worker); });
}

void bind(py::module_ module) {
  py::class_<Model>(module, "Model").def("estimate", &estimate_targets).def("fill", &fill_rows);
  module.def("table_model", &table_model, py::keep_alive<0, 1>());
  module.def("network_model", &network_model, py::keep_alive<0, 1>());
  module.def("gaussian_model", &gaussian_model);
  module.def("mixture_quantiles", &mixture_quantiles);
  module.def("mixture_probability", &mixture_probability);
}

}  // namespace
}  // namespace pgmkit::inference::approximate

namespace pgmkit::bindings {

void bind_approximate(py::module_ module) { inference::approximate::bind(module); }

}  // namespace pgmkit::bindings
