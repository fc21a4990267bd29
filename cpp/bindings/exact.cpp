// Exact inference on factors.
#include <memory>

#include "bindings/questions.hpp"
#include "inference/exact/elimination.hpp"
#include "inference/exact/propagation.hpp"
#include "inference/exact/sampling.hpp"

namespace pgmkit::bindings {
namespace {

std::shared_ptr<FactorGraph> make_graph(const std::vector<std::uint32_t>& states,
                                        const std::vector<std::vector<Node>>& scopes,
                                        const std::vector<Reals>& tables, bool is_directed) {
  auto graph = std::make_shared<FactorGraph>(FactorGraph{states, {}, is_directed});
  for (std::size_t index = 0; index < scopes.size(); ++index) {
    const Reals& table = tables.at(index);
    py::ssize_t cells = 1;
    for (const Node variable : scopes[index]) cells *= states.at(variable);
    if (table.size() != cells) throw py::value_error("a table does not fit its scope");
    graph->factors.push_back({scopes[index], as_vector(table)});
  }
  return graph;
}

// A circuit, with the loops that run it.
struct Compiled {
  Circuit circuit;
  const CircuitLoops* loops;
};

Plan plan(const FactorGraph& graph, const Limits& limits) {
  Question none;
  return run_within(limits, none,
                    [&](double, Worker worker) { return make_plan(graph, {}, true, worker); });
}

bool is_sparse(const FactorGraph& graph, double max_cells, const Limits& limits) {
  Question none;
  return run_within(limits, none, [&](double, Worker worker) {
    return has_small_cliques(graph, max_cells, worker);
  });
}

Compiled compile(const Plan& planned, const FactorGraph& graph, const std::string& kernels,
                 const Limits& limits) {
  Question none;
  return run_within(limits, none, [&](double bytes, Worker worker) {
    return Compiled{{planned, graph, bytes, worker}, &circuit_loops_named(kernels)};
  });
}

py::tuple answer(const FactorGraph& graph, const Compiled* compiled, const Given& given,
                 const NodeSet& targets, bool maximises, const Limits& limits) {
  Question question = given.question;
  const py::tuple answers = room_for_answers(graph.states, targets, maximises, question);
  run_within(limits, question, [&](double bytes, Worker worker) {
    if (!compiled) return eliminate(graph, question, bytes, worker);
    propagate(compiled->circuit, graph, question, compiled->loops, bytes, worker);
  });
  return answers;
}

py::tuple joint(const FactorGraph& graph, const Given& given, const NodeSet& targets,
                const Limits& limits) {
  Question question = given.question;
  std::vector<py::ssize_t> shape;
  for (const Node target : targets) shape.push_back(graph.states.at(target));
  Reals result(shape);
  double log_weight, *const cells = result.mutable_data();
  *cells = 1;
  question.log_weights = &log_weight;
  run_within(limits, question, [&](double bytes, Worker worker) {
    eliminate_for_joint(graph, question, targets, cells, bytes, worker);
  });
  return py::make_tuple(log_weight, result);
}

py::tuple sample(const FactorGraph& graph, const Given& given, std::size_t count,
                 std::uint64_t seed, const Limits& limits) {
  Question question = given.question;
  double log_weight;
  question.log_weights = &log_weight;
  const NewColumns drawn(graph.states, count);
  run_within(limits, question, [&](double bytes, Worker worker) {
    sample_given(graph, question, drawn.storage, count, seed, bytes, worker);
  });
  return py::make_tuple(log_weight, drawn.arrays);
}

py::tuple probe(const FactorGraph& graph, const Given& given, const NodeSet& targets,
                const Limits& limits) {
  Question question = given.question;
  double unused;
  question.posteriors.resize(graph.states.size());
  for (const Node target : targets) question.posteriors.at(target) = &unused;
  const PlanSize size = run_within(limits, question, [&](double, Worker worker) {
    return typical_plan(graph, question, worker);
  });
  return py::make_tuple(size.steps, size.terms);
}

}  // namespace

void bind_exact(py::module_ module) {
  py::register_exception<TooDense>(module, "TooDense");
  py::class_<FactorGraph, std::shared_ptr<FactorGraph>>(module, "FactorGraph")
      .def(py::init(&make_graph));
  py::class_<Given>(module, "Given")
      .def(py::init<const FactorGraph&, const py::dict&, const py::dict&>())
      .def(py::init<const FactorGraph&, const py::list&, std::size_t>());
  py::class_<Plan>(module, "Plan")
      .def(py::init(&plan))
      .def_readonly("terms", &Plan::terms)
      .def_readonly("bytes", &Plan::bytes);
  py::class_<Compiled>(module, "Circuit").def(py::init(&compile));
  module.def("has_small_cliques", &is_sparse);
  module.def("answer", &answer);
  module.def("joint", &joint);
  module.def("sample", &sample);
  module.def("typical_plan", &probe);
}

}  // namespace pgmkit::bindings
