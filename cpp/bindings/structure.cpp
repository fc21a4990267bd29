// Local scores and searches.
#include <cmath>
#include <variant>

#include "bindings/bindings.hpp"
#include "kernels/dispatch.hpp"
#include "score/table_scorer.hpp"
#include "search/searches.hpp"

namespace pgmkit::bindings {
namespace {

// Python describes the scorer, and it is built inside the call that uses it.
struct TableSource {
  std::vector<py::array> codes;
  std::vector<std::uint32_t> states;
  std::size_t rows;
  std::optional<py::array_t<double, py::array::c_style>> weights;
  TableScore score;
  std::string kernels;
};

struct FunctionSource {
  py::function function;
  std::size_t node_count;
};

using Source = std::variant<const TableSource*, const FunctionSource*>;

class FunctionScorer final : public LocalScorer {
 public:
  explicit FunctionScorer(const FunctionSource& source) : source_(source) {}

  std::size_t node_count() const override { return source_.node_count; }
  Work work_per_family() const override { return 20'000; }

  double score(Node child, NodeSpan parents, Worker worker) override {
    worker.checkpoint();
    const py::gil_scoped_acquire gil;
    return source_.function(child, py::tuple(py::cast(NodeSet(parents.begin(), parents.end()))))
        .cast<double>();
  }

  Outcome score_neighbours(const NeighbourRequest& request, std::span<double> scores,
                           Worker worker) override {
    Work work = 0;
    for (Node node = 0; node < node_count(); ++node) {
      if (!request.may_add[node] && !contains(request.parents, node)) continue;
      scores[node] = score(request.child, toggled(request.parents, node), worker);
      work += work_per_family();
    }
    return {score(request.child, request.parents, worker), work};
  }

 private:
  const FunctionSource& source_;
};

// Call it while holding the GIL.
std::unique_ptr<LocalScorer> make_scorer(const Source& source, Use use, Worker worker) {
  if (const auto* function = std::get_if<const FunctionSource*>(&source)) {
    return std::make_unique<FunctionScorer>(**function);
  }
  const TableSource& from = *std::get<const TableSource*>(source);
  std::vector<Column> columns = view_columns(from.codes, from.states, from.rows);
  std::span<const double> weights;
  if (from.weights) weights = {from.weights->data(), from.rows};
  const py::gil_scoped_release no_gil;
  Table table(std::move(columns), from.rows, weights, kernels_named(from.kernels), worker);
  return make_table_scorer(std::move(table), from.score, use, worker);
}

using FamilyList = std::vector<std::pair<Node, NodeSet>>;

std::vector<double> score_families(const Source& source, const FamilyList& families,
                                   StructurePrior prior, std::size_t threads) {
  Run run(threads, std::nullopt, raise_pending_signal);
  const auto scorer = make_scorer(source, Use::few_families, run.caller());
  const py::gil_scoped_release no_gil;
  const Objective objective(*scorer, {}, std::move(prior), run.caller());
  std::vector<double> scores(families.size());
  run.caller().for_each(families.size(), [&](std::size_t index, Worker worker) {
    scores[index] = objective.score(families[index].first, families[index].second, worker);
  });
  return scores;
}

py::tuple score_neighbours(const Source& source, Node child, const NodeSet& parents,
                           double least_gain, std::size_t threads) {
  Run run(threads);
  const auto scorer = make_scorer(source, Use::search, run.caller());
  std::vector<std::uint8_t> may_add(scorer->node_count(), true);
  for (const Node member : toggled(parents, child)) may_add[member] = false;
  std::vector<double> scores(may_add.size(), kNoScore);
  const auto outcome =
      scorer->score_neighbours({child, parents, may_add, least_gain}, scores, run.caller());
  return py::make_tuple(outcome.score, scores);
}

struct Problem {
  std::optional<py::array_t<bool, py::array::c_style>> allowed;
  Graph required;
  std::vector<std::uint32_t> max_parents;
  StructurePrior prior;
  Graph start;
  std::vector<double> start_scores;
};

struct Outcome {
  Graph graph;
  std::vector<double> scores;
  Trace improvements;
  std::vector<RunRecord> runs;
  std::string stopped;
};

using Method = std::variant<TabuOptions, AnnealOptions, OrderOptions>;

void run_method(const Search& search, const TabuOptions& options) { tabu_search(search, options); }
void run_method(const Search& search, const AnnealOptions& options) { anneal(search, options); }
void run_method(const Search& search, const OrderOptions& options) {
  order_search(search, options);
}

Outcome search(const Source& source, const Problem& problem, const Method& method,
               std::uint64_t seed, std::size_t threads, std::optional<double> time_limit,
               std::size_t cache_bytes, const std::optional<py::function>& report) {
  std::optional<Logbook> logbook;
  Run run(threads, time_limit, [&] {
    raise_pending_signal();
    const py::gil_scoped_acquire gil;
    if (report) (*report)(logbook->best_score(), logbook->share_done);
  });
  logbook.emplace(run, problem.start, problem.start_scores);
  Constraints constraints{{}, problem.required, problem.max_parents};
  if (problem.allowed) {
    constraints.allowed = {reinterpret_cast<const std::uint8_t*>(problem.allowed->data()),
                           static_cast<std::size_t>(problem.allowed->size())};
  }
  std::string stopped;
  try {
    const auto scorer = make_scorer(source, Use::search, run.caller());
    const py::gil_scoped_release no_gil;
    const Objective objective(*scorer, std::move(constraints), problem.prior, run.caller());
    const Search task{objective, *logbook, seed, cache_bytes, time_limit.has_value(), run.caller()};
    std::visit([&](const auto& options) { run_method(task, options); }, method);
    stopped = logbook->reached_max_steps ? "max_steps" : "converged";
  } catch (const TimeUp&) {
    stopped = "time_limit";
  } catch (py::error_already_set& error) {
    if (!error.matches(PyExc_KeyboardInterrupt)) throw;
    stopped = "interrupted";
  }
  return {logbook->best_graph(), logbook->best_scores(), logbook->improvements(), logbook->runs(),
          stopped};
}

void bind_sources(py::module_& module) {
  py::enum_<TableScore::Kind>(module, "TableScoreKind")
      .value("likelihood", TableScore::Kind::likelihood)
      .value("k2", TableScore::Kind::k2)
      .value("bdeu", TableScore::Kind::bdeu)
      .value("bds", TableScore::Kind::bds);
  py::class_<TableScore>(module, "TableScore").def(py::init<TableScore::Kind, double, double>());
  py::class_<TableSource>(module, "TableSource")
      .def(py::init<decltype(TableSource::codes), decltype(TableSource::states), std::size_t,
                    decltype(TableSource::weights), TableScore, std::string>());
  py::class_<FunctionSource>(module, "FunctionSource").def(py::init<py::function, std::size_t>());
  py::class_<StructurePrior>(module, "StructurePrior")
      .def(py::init<decltype(StructurePrior::by_parent_count), decltype(StructurePrior::by_arc)>());
}

void bind_searches(py::module_& module) {
  using Count = std::uint64_t;
  using std::optional;
  py::class_<Problem>(module, "Problem")
      .def(py::init<decltype(Problem::allowed), Graph, std::vector<std::uint32_t>, StructurePrior,
                    Graph, std::vector<double>>());
  py::class_<TabuOptions>(module, "TabuOptions").def(py::init<Count, Count, Count, Count, Count>());
  py::class_<AnnealOptions>(module, "AnnealOptions")
      .def(py::init<optional<Count>, optional<Count>, optional<double>, optional<double>>());
  py::class_<OrderOptions>(module, "OrderOptions").def(py::init<optional<Count>, Count>());
  py::class_<Trace>(module, "Trace")
      .def_readonly("scores", &Trace::scores)
      .def_readonly("seconds", &Trace::seconds);
  py::class_<RunRecord>(module, "RunRecord")
      .def_readonly("trace", &RunRecord::trace)
      .def_readonly("best_score", &RunRecord::best_score)
      .def_readonly("steps", &RunRecord::steps)
      .def_readonly("temperature", &RunRecord::temperature)
      .def_readonly("acceptance_rate", &RunRecord::acceptance_rate);
  py::class_<Outcome>(module, "Outcome")
      .def_readonly("graph", &Outcome::graph)
      .def_readonly("scores", &Outcome::scores)
      .def_readonly("improvements", &Outcome::improvements)
      .def_readonly("runs", &Outcome::runs)
      .def_readonly("stopped", &Outcome::stopped);
  module.def("search", &search);
  module.def("search_bytes", [](const std::vector<std::uint32_t>& states, std::size_t rows,
                                bool weighted, std::size_t threads) {
    return table_scorer_bytes(states, rows, weighted, threads) + search_bytes(states.size());
  });
}

}  // namespace

void bind_structure(py::module_ module) {
  bind_sources(module);
  bind_searches(module);
  module.def("score_families", &score_families);
  module.def("score_neighbours", &score_neighbours);
  module.def("supported_kernels", [] {
    std::vector<std::string> names;
    for (const Kernels* kernels : supported_kernels()) names.push_back(kernels->name);
    return names;
  });
}

}  // namespace pgmkit::bindings
