// pgmkit._core.models: counts for fitting, sampling and likelihood.
#include <memory>
#include <span>

#include "approximate/gap_sampler.hpp"
#include "base/run.hpp"
#include "bindings/bindings.hpp"
#include "bindings/network_columns.hpp"
#include "count/dense_table.hpp"
#include "infer/blanket.hpp"
#include "infer/gap_sums.hpp"
#include "infer/network.hpp"
#include "infer/regression_nodes.hpp"
#include "infer/table.hpp"

namespace pgmkit::bindings {
namespace {

using Reals = py::array_t<double, py::array::c_style>;
using Codes = std::vector<py::array>;
using StateCounts = std::vector<std::uint32_t>;  // zero for a column of numbers
using Groups = std::optional<py::array_t<std::uint32_t, py::array::c_style>>;

std::span<double> writable(Reals& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

// Runs `job` without the GIL, until it ends, the user presses Ctrl-C or `report` raises.
template <class Job>
void run_natively(std::size_t threads, Job job, py::handle report = {}) {
  const py::gil_scoped_release release;
  Run run(threads, std::nullopt, [&] {
    raise_pending_signal();
    const py::gil_scoped_acquire gil;
    if (report) report();
  });
  job(run.caller());
}

std::vector<Reals> count_tables(const Codes& codes, const StateCounts& states, std::size_t rows,
                                const std::optional<Reals>& weights,
                                const std::vector<Axes>& families, std::size_t threads) {
  const std::vector<Column> columns = view_columns(codes, states, rows);
  if (weights && static_cast<std::size_t>(weights->size()) != rows) {
    throw py::value_error("need one weight per row");
  }
  const double* const row_weights = weights ? weights->data() : nullptr;
  std::vector<Reals> tables;
  std::vector<std::span<double>> counts;
  for (const Axes& family : families) {
    const auto cells = static_cast<py::ssize_t>(cell_count(columns, family));
    counts.push_back(writable(tables.emplace_back(cells)));
  }
  run_natively(threads, [&](Worker caller) {
    caller.for_each(families.size(), [&](std::size_t index, Worker worker) {
      count_dense_table(columns, families[index], rows, row_weights, counts[index], worker);
    });
  });
  return tables;
}

std::shared_ptr<TableNode> make_table(const Reals& probabilities) {
  if (probabilities.ndim() == 0 || probabilities.size() == 0) throw py::value_error("empty table");
  const auto states = static_cast<std::uint32_t>(probabilities.shape(probabilities.ndim() - 1));
  const auto cells = static_cast<std::size_t>(probabilities.size());
  return std::make_shared<TableNode>(std::span(probabilities.data(), cells), states);
}

// An absent column has null codes.
template <class Array>
Rows view_rows(const std::vector<Array>& arrays, const StateCounts& states, const Groups& groups,
               std::size_t count) {
  if (arrays.size() != states.size() ||
      (groups && static_cast<std::size_t>(groups->size()) != count)) {
    throw py::value_error("need one state count per column and one group per row");
  }
  Rows rows{{}, groups ? groups->data() : nullptr};
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    const std::optional<py::array> array = arrays[index];
    rows.columns.push_back(array ? view_column(*array, states[index], count)
                                 : Column{nullptr, states[index]});
  }
  return rows;
}

Codes sample_forward(const Network& network, const StateCounts& states, const Groups& groups,
                     std::size_t count, std::uint64_t seed, std::size_t threads,
                     const py::function& report) {
  const NewColumns drawn(states, count);
  const Rows rows = view_rows(drawn.arrays, states, groups, count);
  run_natively(
      threads, [&](Worker caller) { network.sample(rows, drawn.storage, count, seed, caller); },
      report);
  return drawn.arrays;
}

Reals log_likelihood(const Network& network, const Codes& arrays, const StateCounts& states,
                     const Groups& groups, std::size_t count, std::size_t threads,
                     const py::function& report) {
  const Rows rows = view_rows(arrays, states, groups, count);
  Reals result(static_cast<py::ssize_t>(count));
  const std::span<double> totals = writable(result);
  run_natively(
      threads, [&](Worker caller) { network.log_likelihood(rows, totals, caller); }, report);
  return result;
}

using Masks = std::vector<std::optional<py::array_t<bool, py::array::c_style>>>;

// Changes the arrays in place.
void redraw_gaps(const Network& network, Codes arrays, const StateCounts& states,
                 const Groups& groups, std::size_t count, const Masks& gaps, const Masks& set,
                 const std::vector<double>& spreads, std::size_t sweeps, std::uint64_t seed,
                 std::size_t threads) {
  const Rows rows = view_rows(arrays, states, groups, count);
  network.require_fit(rows);
  approximate::FilledRows filled{{states, {}}, count, {}, {}, {}, rows.groups};
  const auto view = [&](const Masks::value_type& mask) -> const bool* {
    if (mask && static_cast<std::size_t>(mask->size()) != count) {
      throw py::value_error("need one flag per row");
    }
    return mask ? mask->data() : nullptr;
  };
  for (std::size_t node = 0; node < arrays.size(); ++node) {
    filled.table.columns.push_back(arrays[node].mutable_data());
    filled.gaps.push_back(view(gaps.at(node)));
    filled.set.push_back(view(set.at(node)));
    filled.spreads.push_back(spreads.at(node));
  }
  run_natively(threads, [&](Worker caller) {
    approximate::redraw_gaps(network, filled, sweeps, seed, caller);
  });
}

py::tuple weigh(const Blanket& blanket, const std::vector<std::optional<py::array>>& arrays,
                const StateCounts& states, const Groups& groups, std::size_t count, bool as_logs,
                std::size_t threads, const py::function& report) {
  const Rows rows = view_rows(arrays, states, groups, count);
  Reals result({count, blanket.states()});
  py::array_t<bool> open(static_cast<py::ssize_t>(count));
  const std::span<double> weights = writable(result);
  const std::span<bool> is_open(open.mutable_data(), count);
  run_natively(
      threads, [&](Worker caller) { blanket.weigh(rows, as_logs, weights, is_open, caller); },
      report);
  return py::make_tuple(result, open);
}

Reals summed_likelihood(const Network& network, const std::vector<std::optional<py::array>>& arrays,
                        const StateCounts& states, const Groups& groups, std::size_t count,
                        std::size_t most_listings, std::size_t threads,
                        const py::function& report) {
  const Rows rows = view_rows(arrays, states, groups, count);
  Reals result(static_cast<py::ssize_t>(count));
  const std::span<double> totals = writable(result);
  run_natively(
      threads, [&](Worker caller) { sum_gaps(network, rows, most_listings, totals, caller); },
      report);
  return result;
}

template <class Node>
using NodeClass = py::class_<Node, Conditional, std::shared_ptr<Node>>;

}  // namespace

void bind_models(py::module_ module) {
  module.def("count_tables", &count_tables);
  py::class_<Conditional, std::shared_ptr<Conditional>>(module, "Conditional");
  NodeClass<TableNode>(module, "TableNode").def(py::init(&make_table));
  py::class_<Predictor>(module, "Predictor")
      .def(py::init<StateCounts, std::vector<double>, bool, double, std::vector<double>>());
  NodeClass<NormalNode>(module, "NormalNode").def(py::init<Predictor, std::vector<double>>());
  NodeClass<SoftmaxNode>(module, "SoftmaxNode").def(py::init<Predictor>());
  NodeClass<PoissonNode>(module, "PoissonNode").def(py::init<Predictor>());
  py::class_<Network>(module, "Network")
      .def(py::init())
      .def("add", &Network::add)
      .def("sample", &sample_forward)
      .def("redraw_gaps", &redraw_gaps)
      .def("sum_gaps", &summed_likelihood)
      .def("log_likelihood", &log_likelihood);
  py::class_<Blanket>(module, "Blanket")
      .def(py::init<const Network&, const StateCounts&, std::size_t>(), py::keep_alive<1, 2>())
      .def("weigh", &weigh);
}

}  // namespace pgmkit::bindings
