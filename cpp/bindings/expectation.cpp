// Expected statistics of rows with gaps.
#include "bindings/network_columns.hpp"
#include "expectation/gaussian_expectation.hpp"
#include "expectation/table_expectation.hpp"

namespace pgmkit::expectation {
namespace {

using namespace bindings;
using Reals = py::array_t<double, py::array::c_style>;
using Marks = py::array_t<bool, py::array::c_style>;

// Threads, the most bytes, and a function that is called now and then and may end the call.
using Limits = std::tuple<std::size_t, double, py::function>;

template <class Job>
auto run_within(const Limits& limits, Job job) {
  const py::gil_scoped_release release;
  Run run(std::get<0>(limits), std::nullopt, [&] {
    raise_pending_signal();
    const py::gil_scoped_acquire gil;
    std::get<2>(limits)();
  });
  return job(run.caller());
}

template <class Array>
const auto* checked(const Array& array, std::size_t size) {
  if (static_cast<std::size_t>(array.size()) != size) throw py::value_error("wrong length");
  return array.data();
}

Reals as_array(const std::vector<double>& values) {
  return Reals(static_cast<py::ssize_t>(values.size()), values.data());
}

template <class Expectation>
Expectation read(const std::vector<py::array>& columns, const std::vector<std::uint32_t>& states,
                 const std::vector<NodeSet>& scopes, const std::optional<Reals>& weights,
                 const std::vector<std::optional<Marks>>& was_set, const Limits& limits) {
  const auto count = static_cast<std::size_t>(columns.at(0).size());
  GappyRows rows{count, {}, scopes, weights ? checked(*weights, count) : nullptr, {}};
  for (std::size_t index = 0; index < columns.size(); ++index) {
    rows.columns.push_back(view_column(columns[index], states.at(index), count));
    rows.was_set.push_back(was_set.at(index) ? checked(*was_set[index], count) : nullptr);
  }
  return run_within(limits,
                    [&](Worker worker) { return Expectation(rows, std::get<1>(limits), worker); });
}

Reals table_pass(TableExpectation& self, const Reals& logs, bool draws, std::uint64_t seed,
                 const Limits& limits) {
  const double* const cells = checked(logs, self.observed_counts.size());
  return as_array(
      run_within(limits, [&](Worker worker) { return self.pass(cells, draws, seed, worker); }));
}

Reals gaussian_pass(const GaussianExpectation& self, const Reals& residuals, const Limits& limits) {
  const double* const terms = checked(residuals, self.term_count());
  return as_array(run_within(limits, [&](Worker worker) { return self.pass(terms, worker); }));
}

void bind(py::module_ module) {
  py::class_<TableExpectation>(module, "TableExpectation")
      .def(py::init(&read<TableExpectation>))
      .def("observed", [](const TableExpectation& self) { return as_array(self.observed_counts); })
      .def("is_exact", &TableExpectation::is_exact)
      .def("run", &table_pass);
  py::class_<GaussianExpectation>(module, "GaussianExpectation")
      .def(py::init(&read<GaussianExpectation>))
      .def("observed",
           [](const GaussianExpectation& self) { return as_array(self.observed_moments); })
      .def("run", &gaussian_pass);
}

}  // namespace
}  // namespace pgmkit::expectation

namespace pgmkit::bindings {

void bind_expectation(py::module_ module) { expectation::bind(module); }

}  // namespace pgmkit::bindings
