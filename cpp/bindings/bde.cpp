// The BDe score.
#include "bindings/arrays.hpp"
#include "bindings/context.hpp"
#include "bindings/scorer_source.hpp"
#include "kernels/dispatch.hpp"
#include "learn/score/bde_scorer.hpp"
#include "learn/score/table_scorer.hpp"

namespace pgmkit::bindings {
namespace {

struct BdeSource final : ScorerSource {
  std::vector<py::array> codes;
  std::vector<std::uint32_t> states;
  std::size_t rows;
  OptionalArray<double> weights;
  std::shared_ptr<model::FactorGraph> graph;
  learn::score::BdeScore score;
  double max_bytes;
  std::string kernels;

  std::unique_ptr<learn::score::LocalScorer> make(learn::score::Use use,
                                                  Worker worker) const override {
    std::vector<count::Column> columns = view_columns(codes, states, rows);
    const std::span<const double> by_row = view(weights, rows);
    const py::gil_scoped_release no_gil;
    return learn::score::make_bde_scorer(
        count::Table(std::move(columns), rows, by_row, kernels::kernels_named(kernels), worker),
        inference::exact::PriorNetwork(*graph, *kernels::kernels_named(kernels).circuit, max_bytes,
                                       worker),
        score, use, worker);
  }

  std::size_t search_bytes(std::size_t threads) const override {
    return learn::score::table_scorer_bytes(states, rows, weights.has_value(), threads) +
           learn::score::kBdeMemoBytes;
  }
};

BdeSource bde_source(std::vector<py::array> codes, std::vector<std::uint32_t> states,
                     std::size_t rows, OptionalArray<double> weights,
                     std::shared_ptr<model::FactorGraph> graph, NodeSet variables, double ess,
                     std::vector<double> constants, double max_bytes, std::string kernels) {
  BdeSource source;
  source.codes = std::move(codes);
  source.states = std::move(states);
  source.rows = rows;
  source.weights = std::move(weights);
  source.graph = std::move(graph);
  source.score = {std::move(variables), ess, std::move(constants)};
  source.max_bytes = max_bytes;
  source.kernels = std::move(kernels);
  return source;
}

}  // namespace

void bind_bde(py::module_ module) {
  py::class_<BdeSource, ScorerSource>(module, "BdeSource").def(py::init(&bde_source));
}

}  // namespace pgmkit::bindings
