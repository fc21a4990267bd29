// Expected statistics of rows with missing values.
#include "bindings/context.hpp"
#include "bindings/network_columns.hpp"
#include "learn/em/gaussian_expectation.hpp"
#include "learn/em/table_expectation.hpp"

namespace pgmkit::learn::em {
namespace {

using namespace bindings;

template <class Expectation>
Expectation read(const std::vector<py::array>& columns, const std::vector<std::uint32_t>& states,
                 const std::vector<NodeSet>& scopes, const OptionalArray<double>& weights,
                 const std::vector<OptionalArray<bool>>& was_set, const Context& context) {
  const auto count = static_cast<std::size_t>(columns.at(0).size());
  IncompleteRows rows{count, {}, scopes, view(weights, count).data(), {}};
  for (std::size_t index = 0; index < columns.size(); ++index) {
    rows.columns.push_back(view_column(columns[index], states.at(index), count));
    rows.was_set.push_back(view(was_set.at(index), count).data());
  }
  return without_gil(context,
                     [&](Worker worker) { return Expectation(rows, context.max_bytes, worker); });
}

Reals table_pass(TableExpectation& self, const Reals& logs, bool draws, std::uint64_t seed,
                 const Context& context) {
  const double* const cells = view(logs, self.observed_counts.size()).data();
  return as_array(
      without_gil(context, [&](Worker worker) { return self.pass(cells, draws, seed, worker); }));
}

Reals gaussian_pass(const GaussianExpectation& self, const Reals& residuals,
                    const Context& context) {
  const double* const terms = view(residuals, self.term_count()).data();
  return as_array(without_gil(context, [&](Worker worker) { return self.pass(terms, worker); }));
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
}  // namespace pgmkit::learn::em

namespace pgmkit::bindings {

void bind_em(py::module_ module) { learn::em::bind(module); }

}  // namespace pgmkit::bindings
