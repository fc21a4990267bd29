// pgmkit._core.model: counts for fitting, sampling and likelihood.
#include <memory>
#include <numeric>
#include <span>

#include "bindings/context.hpp"
#include "bindings/network_columns.hpp"
#include "count/dense_table.hpp"
#include "inference/blanket/blanket.hpp"
#include "inference/mixed/imputation_sampler.hpp"
#include "kernels/dispatch.hpp"
#include "local/table/hierarchical_prior.hpp"
#include "model/network.hpp"
#include "model/noisy_max_node.hpp"
#include "model/regression_nodes.hpp"
#include "model/table.hpp"

namespace pgmkit::bindings {
namespace {

using Codes = std::vector<py::array>;
using StateCounts = std::vector<std::uint32_t>;  // zero for a column of numbers

std::vector<Reals> count_tables(const Codes& codes, const StateCounts& states, std::size_t rows,
                                const OptionalArray<double>& weights,
                                const std::vector<count::Axes>& families, const Context& context) {
  const std::vector<count::Column> columns = view_columns(codes, states, rows);
  const double* const row_weights = view(weights, rows).data();
  std::vector<Reals> tables;
  std::vector<std::span<double>> counts;
  for (const count::Axes& family : families) {
    const auto cells = static_cast<py::ssize_t>(count::cell_count(columns, family));
    counts.push_back(writable(tables.emplace_back(cells)));
  }
  without_gil(context, [&](Worker caller) {
    caller.for_each(families.size(), [&](std::size_t index, Worker worker) {
      count::count_dense_table(columns, families[index], rows, row_weights, counts[index], worker);
    });
  });
  return tables;
}

std::vector<Reals> hierarchical_pseudo_counts(const std::vector<Reals>& tables,
                                              const Context& context) {
  std::vector<Reals> results;
  std::vector<std::vector<std::size_t>> shapes;
  std::vector<std::span<double>> cells;
  for (const Reals& counts : tables) {
    if (counts.ndim() == 0 || counts.size() == 0) throw py::value_error("empty table");
    shapes.emplace_back(counts.shape(), counts.shape() + counts.ndim());
    cells.push_back(writable(results.emplace_back(shapes.back())));
  }
  without_gil(context, [&](Worker caller) {
    caller.for_each(tables.size(), [&](std::size_t index, Worker worker) {
      local::table::hierarchical_pseudo_counts(view(tables[index]), shapes[index], cells[index],
                                               worker);
    });
  });
  return results;
}

std::shared_ptr<model::TableNode> make_table(const Reals& probabilities) {
  if (probabilities.ndim() == 0 || probabilities.size() == 0) throw py::value_error("empty table");
  const auto states = static_cast<std::uint32_t>(probabilities.shape(probabilities.ndim() - 1));
  const auto cells = static_cast<std::size_t>(probabilities.size());
  return std::make_shared<model::TableNode>(std::span(probabilities.data(), cells), states);
}

template <class Columns>
model::Rows view_rows(const Columns& arrays, const StateCounts& states, const Groups& groups,
                      std::size_t count) {
  if (arrays.size() != states.size()) throw py::value_error("need one state count per column");
  model::Rows rows{{}, view(groups, count).data()};
  for (std::size_t index = 0; index < arrays.size(); ++index) {
    rows.columns.push_back(view_column(arrays[index], states[index], count));
  }
  return rows;
}

Codes sample_forward(const model::Network& network, const StateCounts& states, const Groups& groups,
                     std::size_t count, std::uint64_t seed, const Context& context) {
  const NewColumns drawn(states, count);
  const model::Rows rows = view_rows(drawn.arrays, states, groups, count);
  without_gil(context,
              [&](Worker caller) { network.sample(rows, drawn.storage, count, seed, caller); });
  return drawn.arrays;
}

Reals log_likelihood(const model::Network& network, const Codes& arrays, const StateCounts& states,
                     const Groups& groups, std::size_t count, const Context& context) {
  const model::Rows rows = view_rows(arrays, states, groups, count);
  Reals result(static_cast<py::ssize_t>(count));
  const std::span<double> totals = writable(result);
  without_gil(context, [&](Worker caller) { network.log_likelihood(rows, totals, caller); });
  return result;
}

using Masks = std::vector<OptionalArray<bool>>;

// Changes the arrays in place.
void redraw_missing(const model::Network& network, Codes arrays, const StateCounts& states,
                    const Groups& groups, std::size_t count, const Masks& missing, const Masks& set,
                    const std::vector<double>& spreads, std::size_t sweeps, std::uint64_t seed,
                    const Context& context) {
  const model::Rows rows = view_rows(arrays, states, groups, count);
  network.require_fit(rows);
  inference::mixed::FilledRows filled{{states, {}}, count, {}, {}, {}, rows.groups};
  for (std::size_t node = 0; node < arrays.size(); ++node) {
    filled.table.columns.push_back(arrays[node].mutable_data());
    filled.missing.push_back(view(missing.at(node), count).data());
    filled.set.push_back(view(set.at(node), count).data());
    filled.spreads.push_back(spreads.at(node));
  }
  without_gil(context, [&](Worker caller) {
    inference::mixed::redraw_missing(network, filled, sweeps, seed, caller);
  });
}

py::tuple weigh(const inference::blanket::Blanket& blanket,
                const std::vector<std::optional<py::array>>& arrays, const StateCounts& states,
                const Groups& groups, std::size_t count, bool as_logs, const Context& context) {
  const model::Rows rows = view_rows(arrays, states, groups, count);
  Reals result({count, blanket.states()});
  py::array_t<bool> open(static_cast<py::ssize_t>(count));
  const std::span<double> weights = writable(result);
  const std::span<bool> is_open(open.mutable_data(), count);
  without_gil(context,
              [&](Worker caller) { blanket.weigh(rows, as_logs, weights, is_open, caller); });
  return py::make_tuple(result, open);
}

// Calls use(rows, family, block) on each block of a node's family: its parents, then itself.
template <class Use>
void for_each_family_block(const model::Conditional& node, const Codes& arrays,
                           const StateCounts& states, const Groups& groups, std::size_t count,
                           Use use) {
  const model::Rows rows = view_rows(arrays, states, groups, count);
  count::Axes family(arrays.size());
  std::iota(family.begin(), family.end(), 0);
  if (family.empty() || !node.fits(rows, family)) throw py::value_error("not the node's family");
  without_gil({}, [&](Worker caller) {
    caller.for_each(count::block_count(count), [&](std::size_t index, Worker) {
      use(rows, family, count::row_block(index, count));
    });
  });
}

py::tuple node_cdf(const model::Conditional& node, const Codes& arrays, const StateCounts& states,
                   const Groups& groups, std::size_t count) {
  Reals below(static_cast<py::ssize_t>(count)), through(static_cast<py::ssize_t>(count));
  double *const lower = below.mutable_data(), *const upper = through.mutable_data();
  for_each_family_block(node, arrays, states, groups, count,
                        [&](const auto& rows, const auto& family, count::RowBlock block) {
                          node.cdf(rows, family, block, lower + block.first, upper + block.first);
                        });
  return py::make_tuple(below, through);
}

// The last column holds the levels.
Reals node_quantile(const model::Conditional& node, const Codes& arrays, const StateCounts& states,
                    const Groups& groups, std::size_t count) {
  Reals result(static_cast<py::ssize_t>(count));
  double* const values = result.mutable_data();
  for_each_family_block(node, arrays, states, groups, count,
                        [&](const auto& rows, const auto& family, count::RowBlock block) {
                          node.quantile(rows, family, block, rows.numbers(family.back(), block),
                                        values + block.first);
                        });
  return result;
}

template <class Node>
using NodeClass = py::class_<Node, model::Conditional, std::shared_ptr<Node>>;

}  // namespace

void bind_model(py::module_ module) {
  module.def("count_tables", &count_tables);
  module.def("hierarchical_pseudo_counts", &hierarchical_pseudo_counts);
  py::class_<model::Conditional, std::shared_ptr<model::Conditional>>(module, "Conditional")
      .def("cdf", &node_cdf)
      .def("quantile", &node_quantile);
  NodeClass<model::TableNode>(module, "TableNode").def(py::init(&make_table));
  NodeClass<model::NoisyMaxNode>(module, "NoisyMaxNode")
      .def(py::init<StateCounts, std::vector<double>, std::vector<std::vector<double>>>())
      .def("table", [](const model::NoisyMaxNode& node) { return as_array(node.table()); });
  py::class_<model::Predictor>(module, "Predictor")
      .def(py::init<StateCounts, std::vector<double>, bool, double, std::vector<double>>());
  NodeClass<model::NormalNode>(module, "NormalNode")
      .def(py::init<model::Predictor, std::vector<double>>());
  NodeClass<model::SoftmaxNode>(module, "SoftmaxNode")
      .def(py::init([](model::Predictor predictor, const std::string& name) {
        return std::make_shared<model::SoftmaxNode>(std::move(predictor),
                                                    kernels::kernels_named(name));
      }));
  NodeClass<model::PoissonNode>(module, "PoissonNode").def(py::init<model::Predictor>());
  py::class_<model::Network>(module, "Network")
      .def(py::init())
      .def("add", &model::Network::add)
      .def("sample", &sample_forward)
      .def("redraw_missing", &redraw_missing)
      .def("log_likelihood", &log_likelihood);
  py::class_<inference::blanket::Blanket>(module, "Blanket")
      .def(py::init<const model::Network&, const StateCounts&, std::size_t>(),
           py::keep_alive<1, 2>())
      .def("weigh", &weigh);
}

}  // namespace pgmkit::bindings
