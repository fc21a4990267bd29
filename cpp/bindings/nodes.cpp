// pgmkit._core.nodes: fitting semiparametric nodes. Python keeps one as a dict of its parameters,
// which docs/model-format.md describes.
#include "bindings/context.hpp"
#include "bindings/network_columns.hpp"
#include "kernels/dispatch.hpp"
#include "learn/nodes/fit.hpp"

namespace pgmkit::bindings {
namespace {

using namespace pybind11::literals;
using learn::nodes::Scale;

template <class Item>
void read_entry(const py::handle& dict, const char* key, Item& item) {
  item = dict[key].cast<Item>();
}

// JSON has no infinity.
py::object bound_entry(double bound) { return std::isinf(bound) ? py::none() : py::cast(bound); }

py::dict trees_as_dict(const model::ObliviousTrees& trees) {
  constexpr double kRounding = 1e4;  // of log odds, where it is harmless and keeps files short
  py::list splits;
  for (const auto& split : trees.splits) {
    splits.append(py::make_tuple(split.feature, split.is_equality, split.value));
  }
  std::vector<double> leaves;
  for (const double leaf : trees.leaves) leaves.push_back(std::round(leaf * kRounding) / kRounding);
  return py::dict("outputs"_a = trees.outputs, "depths"_a = trees.depths, "splits"_a = splits,
                  "leaves"_a = leaves);
}

model::ObliviousTrees trees_from_dict(const py::handle& dict) {
  model::ObliviousTrees trees;
  read_entry(dict, "outputs", trees.outputs);
  read_entry(dict, "depths", trees.depths);
  read_entry(dict, "leaves", trees.leaves);
  using Splits = std::vector<std::tuple<std::uint32_t, bool, double>>;
  for (const auto& [feature, is_equality, value] : dict["splits"].cast<Splits>()) {
    trees.splits.push_back({value, feature, is_equality});
  }
  return trees;
}

py::dict parameters_as_dict(const model::Semiparametric& parts) {
  const model::AdditivePredictor& predictor = parts.predictor;
  py::list effects;
  for (const auto& [knots, values] : predictor.effects) {
    effects.append(py::dict("knots"_a = knots, "values"_a = values));
  }
  py::dict dict("intercepts"_a = predictor.intercepts, "effects"_a = effects,
                "group_offsets"_a = predictor.group_offsets, "group_sd"_a = predictor.group_sd,
                "error_share"_a = parts.error_share, "tilt"_a = trees_as_dict(parts.tilt));
  if (const auto& h = parts.transformation) {
    dict["transformation"] = py::dict("knots"_a = h->knots, "thresholds"_a = h->thresholds,
                                      "steps_per_unit"_a = h->steps_per_unit,
                                      "lower_bound"_a = bound_entry(h->lower_bound),
                                      "upper_bound"_a = bound_entry(h->upper_bound));
    dict["location_scale"] = trees_as_dict(parts.location_scale);
    dict["class_edges"] = parts.class_edges;
  } else {
    dict["state_classes"] = parts.state_classes;
    dict["state_shares"] = parts.state_shares;
  }
  return dict;
}

std::shared_ptr<model::Conditional> semiparametric_node(const py::dict& dict, std::uint32_t states,
                                                        std::vector<std::uint32_t> parent_states,
                                                        const std::string& kernels) {
  model::Semiparametric parts;
  model::AdditivePredictor& predictor = parts.predictor;
  parts.states = states;
  predictor.parent_states = std::move(parent_states);
  read_entry(dict, "intercepts", predictor.intercepts);
  read_entry(dict, "group_offsets", predictor.group_offsets);
  read_entry(dict, "group_sd", predictor.group_sd);
  for (const py::handle given : dict["effects"]) {
    model::Effect& effect = predictor.effects.emplace_back();
    read_entry(given, "knots", effect.knots);
    read_entry(given, "values", effect.values);
  }
  read_entry(dict, "error_share", parts.error_share);
  parts.tilt = trees_from_dict(dict["tilt"]);
  if (!dict.contains("transformation")) {
    read_entry(dict, "state_classes", parts.state_classes);
    read_entry(dict, "state_shares", parts.state_shares);
    return model::make_boosted_softmax_node(std::move(parts), kernels::kernels_named(kernels));
  }
  const py::object given = dict["transformation"];
  model::Transformation& h = parts.transformation.emplace();
  read_entry(given, "knots", h.knots);
  read_entry(given, "thresholds", h.thresholds);
  read_entry(given, "steps_per_unit", h.steps_per_unit);
  if (!given["lower_bound"].is_none()) read_entry(given, "lower_bound", h.lower_bound);
  if (!given["upper_bound"].is_none()) read_entry(given, "upper_bound", h.upper_bound);
  parts.location_scale = trees_from_dict(dict["location_scale"]);
  read_entry(dict, "class_edges", parts.class_edges);
  return model::make_transformation_node(std::move(parts), kernels::kernels_named(kernels));
}

// Its values as doubles, its number of states, and whether it is ordered.
using NodeColumn = std::tuple<Reals, std::uint32_t, bool>;
// The child, the parents, the groups and the weights.
using NodeSample =
    std::tuple<NodeColumn, std::vector<NodeColumn>, std::optional<NodeColumn>, Reals>;

learn::nodes::Variable view_variable(const NodeColumn& column, std::size_t rows) {
  const auto& [array, states, is_ordered] = column;
  const std::span<const double> values = view(array, rows);
  const auto is_valid = [&, limit = states](double value) {
    return limit > 0 ? value >= 0 && value < limit : std::isfinite(value);
  };
  if (!std::ranges::all_of(values, is_valid)) throw py::value_error("a value is out of range");
  return {states == 0  ? Scale::numeric
          : is_ordered ? Scale::ordinal
                       : Scale::nominal,
          states, values};
}

py::list fit_nodes(const std::vector<NodeSample>& given, bool with_trees, const std::string& name,
                   const Context& context) {
  std::vector<learn::nodes::Sample> samples;
  for (const auto& [child, parents, groups, weights] : given) {
    const std::size_t rows = view(weights).size();
    auto& sample = samples.emplace_back();
    sample.child = view_variable(child, rows);
    for (const NodeColumn& parent : parents) sample.parents.push_back(view_variable(parent, rows));
    if (groups) sample.groups = view_variable(*groups, rows);
    sample.weights = view(weights);
    const auto values = sample.child.values;
    if (std::ranges::adjacent_find(values, std::not_equal_to()) == values.end()) {
      throw py::value_error("the child must take two values");
    }
  }
  const kernels::Kernels& chosen = kernels::kernels_named(name);
  std::vector<learn::nodes::Fitted> fits(samples.size());
  without_gil(context, [&](Worker caller) {
    caller.for_each(samples.size(), [&](std::size_t index, Worker worker) {
      fits[index] = learn::nodes::fit_semiparametric(samples[index], with_trees, chosen, worker);
    });
  });
  py::list results;
  for (const auto& fit : fits) {
    results.append(py::make_tuple(parameters_as_dict(fit.parts), fit.log_likelihood, fit.freedom,
                                  fit.is_curved));
  }
  return results;
}

// The columns are the node's parents, and then its own.
Reals log_probabilities(const model::Conditional& node, const std::vector<py::array>& arrays,
                        const std::vector<std::uint32_t>& states, const Groups& groups,
                        std::size_t count) {
  model::Rows rows{{}, view(groups, count).data()};
  count::Axes family;
  for (const py::array& array : arrays) {
    rows.columns.push_back(view_column(array, states.at(family.size()), count));
    family.push_back(family.size());
  }
  if (family.empty() || !node.fits(rows, family)) throw py::value_error("wrong columns");
  Reals result(static_cast<py::ssize_t>(count));
  const std::span<double> logs = writable(result);
  std::ranges::fill(logs, 0);
  without_gil({}, [&](Worker caller) {
    caller.for_each(count::block_count(count), [&](std::size_t index, Worker) {
      const count::RowBlock block = count::row_block(index, count);
      node.add_log_probabilities(rows, family, block, &logs[block.first]);
    });
  });
  return result;
}

}  // namespace

void bind_nodes(py::module_ module) {
  module.def("log_probabilities", &log_probabilities);
  module.def("fit", &fit_nodes);
  module.def("compile", &semiparametric_node);
}

}  // namespace pgmkit::bindings
