// Learning Markov networks.
#include "bindings/context.hpp"
#include "count/merge_rows.hpp"
#include "kernels/dispatch.hpp"
#include "learn/markov/candidates.hpp"
#include "learn/markov/fit.hpp"
#include "learn/markov/projected_lbfgs.hpp"
#include "learn/markov/tree_features.hpp"

namespace pgmkit::learn::markov {
namespace {

using namespace bindings;

using Sizes = std::vector<std::uint32_t>;
// Each feature's start, then its literals' variables and states.
using Literals = std::tuple<Array<std::int64_t>, Array<std::int32_t>, Array<std::int32_t>>;

template <class Item>
std::span<const Item> view_if_any(const Array<Item>& array, std::size_t size) {
  return view(array, array.size() == 0 ? 0 : size);
}

Features read(const StateRows& rows, const Literals& literals) {
  const auto starts = std::get<0>(literals).unchecked<1>();
  const auto count = static_cast<std::size_t>(starts(starts.size() - 1));
  const auto variables = view(std::get<1>(literals), count);
  const auto states = view(std::get<2>(literals), count);
  Features features(static_cast<std::size_t>(starts.size() - 1));
  for (std::size_t index = 0, feature = 0; index < count; ++index) {
    while (static_cast<std::int64_t>(index) >= starts(feature + 1)) ++feature;
    const auto variable = static_cast<Node>(variables[index]);
    const auto state = static_cast<State>(states[index]);
    if (variable >= rows.variable_count() || state >= rows.states_of(variable)) {
      throw py::value_error("no such state");
    }
    features[feature] += rows.first_state(variable) + state;
  }
  return features;
}

Literals written(const StateRows& rows, const Features& features) {
  std::vector<std::int64_t> starts(1);
  std::vector<std::int32_t> variables, states;
  for (const Feature& feature : features) {
    for (const State state : feature) {
      variables.push_back(static_cast<std::int32_t>(rows.variable_of(state)));
      states.push_back(
          static_cast<std::int32_t>(state - rows.first_state(rows.variable_of(state))));
    }
    starts.push_back(static_cast<std::int64_t>(states.size()));
  }
  return {as_array(starts), as_array(variables), as_array(states)};
}

std::vector<count::Column> columns_of(const std::vector<py::array>& codes, const Sizes& sizes) {
  return view_columns(codes, sizes, static_cast<std::size_t>(codes.at(0).size()));
}

Joinable view_joinable(const Sample& sample, const Array<bool>& joinable) {
  const std::size_t variables = sample.rows.variable_count();
  return view(joinable, variables * variables);
}

std::unique_ptr<Sample> make_sample(const std::vector<py::array>& codes, const Sizes& sizes,
                                    const Reals& weights, const std::string& kernels,
                                    const Context& context) {
  const auto columns = columns_of(codes, sizes);
  const auto count = static_cast<std::size_t>(codes[0].size());
  const auto by_row = view(weights, count);
  std::unique_ptr<Sample> sample;
  without_gil(context, [&](Worker worker) {
    sample =
        std::make_unique<Sample>(columns, count, by_row, kernels::kernels_named(kernels), worker);
  });
  return sample;
}

Reals score_rows(const std::vector<py::array>& codes, const Sizes& sizes, const Literals& literals,
                 const Reals& weights, const std::string& kernels, const Context& context) {
  const auto columns = columns_of(codes, sizes);
  const auto count = static_cast<std::size_t>(codes[0].size());
  std::optional<StateRows> rows;
  without_gil(context, [&](Worker worker) {
    rows.emplace(columns, count, kernels::kernels_named(kernels), worker);
  });
  const Features features = read(*rows, literals);
  const auto by_feature = view(weights, features.size());
  Vector scores;
  without_gil(context, [&](Worker worker) {
    scores = pseudo_log_likelihoods(*rows, features, by_feature, worker);
  });
  return as_array(scores);
}

std::size_t probability_count(const Sample& sample) {
  return sample.weights.size() * sample.slot_count();
}

py::tuple fit_weights(const Sample& sample, const Literals& literals, const Array<Node>& targets,
                      const Reals& l1, const Reals& l2, double tolerance, std::size_t max_passes,
                      Reals weights, Array<float> probabilities, const Context& context) {
  const Features features = read(sample.rows, literals);
  const std::size_t size = features.size();
  const FitOptions options{view(l1, size), view(l2, size), view_if_any(targets, size),
                           tolerance,      max_passes,     context.max_bytes};
  const std::span best(weights.mutable_data(), view(weights, size).size());
  const std::span chances(probabilities.mutable_data(),
                          view_if_any(probabilities, probability_count(sample)).size());
  Fit result;
  without_gil(context, [&](Worker worker) {
    result = fit(sample, features, options, best, chances, worker);
  });
  return py::make_tuple(result.loss, as_array(result.gradient), as_array(result.hessian_diagonal));
}

// Extends the given features, or without `max_per_parent` chooses among them.
py::tuple rank(const Sample& sample, const Literals& given,
               std::optional<std::size_t> max_per_parent, const Literals& model,
               const Array<Node>& targets, const Array<float>& probabilities,
               const Array<bool>& joinable, const Vector& l1, const Vector& l2, double min_gain,
               std::size_t most, const Context& context) {
  const Features features = read(sample.rows, given), present = read(sample.rows, model);
  const Ranking ranking{present,
                        view_if_any(targets, present.size()),
                        view(probabilities, probability_count(sample)),
                        view_joinable(sample, joinable),
                        l1,
                        l2,
                        min_gain,
                        most};
  Candidates best;
  without_gil(context, [&](Worker worker) {
    best = max_per_parent ? best_extensions(sample, features, *max_per_parent, ranking, worker)
                          : best_among(sample, features, ranking, worker);
  });
  return py::make_tuple(written(sample.rows, best.features), as_array(best.targets));
}

Literals from_trees(const Sample& sample, const std::vector<py::array>& codes, const Sizes& sizes,
                    const Reals& weights, const Array<bool>& joinable, double split_penalty,
                    std::size_t max_conditions, const Context& context) {
  const std::size_t count = sample.rows.row_count();
  const auto columns = view_columns(codes, sizes, count);
  const auto by_row = view(weights, count);
  const Joinable pairs = view_joinable(sample, joinable);
  Features features;
  without_gil(context, [&](Worker worker) {
    const count::Table table =
        count::merge_rows(count::Table(columns, count, by_row, sample.kernels, worker), worker);
    features = tree_features(sample, table, pairs, split_penalty, max_conditions, worker);
  });
  return written(sample.rows, features);
}

void bind(py::module_ module) {
  module.def("pseudo_log_likelihoods", &score_rows);
  py::class_<ProjectedLbfgs>(module, "ProjectedLbfgs")
      .def(py::init<Vector, double>())
      .def("restart_at", &ProjectedLbfgs::restart_at)
      .def("update", &ProjectedLbfgs::update)
      .def("is_done", &ProjectedLbfgs::is_done)
      .def("best", [](const ProjectedLbfgs& self) { return as_array(self.best()); })
      .def("trial", [](const ProjectedLbfgs& self) { return as_array(self.trial()); });
  py::class_<Sample>(module, "Sample")
      .def(py::init(&make_sample))
      .def("counts", [](const Sample& self) { return as_array(self.counts); })
      .def("probability_count", &probability_count)
      .def("fit", &fit_weights)
      .def("rank", &rank)
      .def("tree_features", &from_trees);
}

}  // namespace
}  // namespace pgmkit::learn::markov

namespace pgmkit::bindings {

void bind_markov_learning(py::module_ module) { learn::markov::bind(module); }

}  // namespace pgmkit::bindings
