// The searches over DAGs.
#include <variant>

#include "bindings/bindings.hpp"
#include "bindings/scorer_source.hpp"
#include "search/searches.hpp"

namespace pgmkit::bindings {
namespace {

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

Outcome search(const ScorerSource& source, const Problem& problem, const Method& method,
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
    const auto scorer = source.make(Use::search, run.caller());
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

}  // namespace

void bind_structure(py::module_ module) {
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
  module.def("search_bytes",
             [](const ScorerSource& source, std::size_t nodes, std::size_t threads) {
               return source.search_bytes(threads) + search_bytes(nodes);
             });
}

}  // namespace pgmkit::bindings
