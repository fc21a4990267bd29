// pgmkit._core.models: counts for fitting, sampling and likelihood.
#include <memory>
#include <span>

#include "base/run.hpp"
#include "bindings/bindings.hpp"
#include "count/dense_table.hpp"
#include "infer/network.hpp"
#include "infer/table.hpp"

namespace pgmkit::bindings {
namespace {

using Reals = py::array_t<double, py::array::c_style>;
using Codes = std::vector<py::array>;
using StateCounts = std::vector<std::uint32_t>;

std::span<double> writable(Reals& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

// Runs `job` without the GIL, until it ends or the user presses Ctrl-C.
template <class Job>
void run_natively(std::size_t threads, Job job) {
  const py::gil_scoped_release release;
  Run run(threads, std::nullopt, raise_pending_signal);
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

std::shared_ptr<Table> make_table(const Reals& probabilities) {
  if (probabilities.ndim() == 0 || probabilities.size() == 0) throw py::value_error("empty table");
  const auto states = static_cast<std::uint32_t>(probabilities.shape(probabilities.ndim() - 1));
  const auto cells = static_cast<std::size_t>(probabilities.size());
  return std::make_shared<Table>(std::span(probabilities.data(), cells), states);
}

Codes sample(const Network& network, const StateCounts& states, std::size_t rows,
             std::uint64_t seed, std::size_t threads) {
  Codes codes;
  std::vector<void*> values;
  for (const std::uint32_t count : states) {
    const py::dtype type =
        count <= kMaxOneByteStates ? py::dtype::of<std::uint8_t>() : py::dtype::of<std::uint16_t>();
    codes.emplace_back(type, py::array::ShapeContainer{static_cast<py::ssize_t>(rows)});
    values.push_back(codes.back().mutable_data());
  }
  const std::vector<Column> columns = view_columns(codes, states, rows);
  run_natively(threads,
               [&](Worker caller) { network.sample(columns, values, rows, seed, caller); });
  return codes;
}

Reals log_likelihood(const Network& network, const Codes& codes, const StateCounts& states,
                     std::size_t rows, std::size_t threads) {
  const std::vector<Column> columns = view_columns(codes, states, rows);
  Reals result(static_cast<py::ssize_t>(rows));
  const std::span<double> totals = writable(result);
  run_natively(threads, [&](Worker caller) { network.log_likelihood(columns, totals, caller); });
  return result;
}

}  // namespace

void bind_models(py::module_ module) {
  module.def("count_tables", &count_tables);
  py::class_<Conditional, std::shared_ptr<Conditional>>(module, "Conditional");
  py::class_<Table, Conditional, std::shared_ptr<Table>>(module, "Table")
      .def(py::init(&make_table));
  py::class_<Network>(module, "Network")
      .def(py::init())
      .def("add", &Network::add)
      .def("sample", &sample)
      .def("log_likelihood", &log_likelihood);
}

}  // namespace pgmkit::bindings
