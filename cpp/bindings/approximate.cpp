// pgmkit._core.approximate: samplers, variational methods and Gaussian networks.
#include <map>

#include "bindings/network_columns.hpp"
#include "bindings/without_gil.hpp"
#include "inference/approximate/gaussian_model.hpp"
#include "inference/approximate/network_model.hpp"
#include "inference/approximate/queries.hpp"
#include "inference/approximate/table_model.hpp"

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
        threads_(request.attr("threads").cast<std::size_t>()),
        report_(request.attr("report")) {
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
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      questions_.rows.columns.push_back(view_column(columns_[index], states.at(index), count));
    }
    questions_.rows.groups = view(groups_, count).data();
  }

  std::size_t count() const { return questions_.count; }

  // Runs the query without the GIL. Returns a row of four numbers for each finding.
  template <class Query>
  Reals run(Query query) const {
    std::atomic<std::size_t> done = 0;
    const std::vector<Finding> findings = without_gil(
        threads_, [&] { report_(static_cast<double>(done) / static_cast<double>(count())); },
        [&](Worker caller) { return query(Job{model_, questions_, seed_, done}, caller); });
    Reals result({count(), std::size_t{4}});
    double* next = result.mutable_data();
    for (const Finding& found : findings) {
      *next++ = static_cast<double>(found.outcome);
      *next++ = found.log_evidence;
      *next++ = std::sqrt(found.log_evidence_variance);
      *next++ = found.effective_samples;
    }
    return result;
  }

 private:
  const Model& model_;
  std::vector<std::optional<py::array>> columns_;
  Groups groups_;
  std::uint64_t seed_;
  std::size_t threads_;
  py::object report_;
  Questions questions_;
};

py::tuple estimate_targets(const Model& model, const py::object& request,
                           const std::vector<NodeSet>& joints, std::size_t samples) {
  const Call call(model, request);
  std::vector<Reals> values, errors;
  std::vector<Target> targets;
  for (const NodeSet& variables : joints) {
    if (variables.empty() || std::ranges::max(variables) >= model.states().size() || samples == 0) {
      throw py::value_error("need some of the model's variables, and some samples");
    }
    const std::size_t width = slot_width(model.states(), variables);
    const auto add_zeros = [&](std::vector<Reals>& arrays) {
      double* const data = arrays.emplace_back(std::vector{call.count(), width}).mutable_data();
      std::fill_n(data, call.count() * width, 0.0);
      return data;
    };
    targets.push_back({variables, width, add_zeros(values), add_zeros(errors)});
  }
  const Reals findings = call.run(
      [&](const Job& job, Worker caller) { return estimate(job, targets, samples, caller); });
  return py::make_tuple(findings, values, errors);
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
                                     bool always_moves, bool may_be_exact) {
  return std::make_unique<NetworkModel>(network, std::move(states),
                                        NetworkModel::Options{always_moves, may_be_exact});
}

using Numbers = std::vector<double>;
std::unique_ptr<Model> gaussian_model(
    const std::vector<std::tuple<NodeSet, Numbers, double, double, Numbers>>& listed) {
  std::vector<GaussianNode> nodes;
  for (const auto& [parents, coefficients, sd, group_sd, offsets] : listed) {
    nodes.push_back({parents, coefficients, sd, group_sd, offsets});
  }
  return without_gil(
      1, [&](Worker worker) { return std::make_unique<GaussianModel>(std::move(nodes), worker); });
}

void bind(py::module_ module) {
  py::class_<Model>(module, "Model").def("estimate", &estimate_targets).def("fill", &fill_rows);
  module.def("table_model", &table_model, py::keep_alive<0, 1>());
  module.def("network_model", &network_model, py::keep_alive<0, 1>());
  module.def("gaussian_model", &gaussian_model);
}

}  // namespace
}  // namespace pgmkit::inference::approximate

namespace pgmkit::bindings {

void bind_approximate(py::module_ module) { inference::approximate::bind(module); }

}  // namespace pgmkit::bindings
