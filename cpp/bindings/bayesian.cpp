// The BDe score, and queries under draws of a network's tables.
#include "bindings/arrays.hpp"
#include "bindings/context.hpp"
#include "bindings/scorer_source.hpp"
#include "inference/exact/drawn_query.hpp"
#include "inference/exact/propagation.hpp"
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

class DrawnQuery {
 public:
  DrawnQuery(std::shared_ptr<model::FactorGraph> graph, const Context& context)
      : graph_(std::move(graph)) {
    without_gil(context, [&](Worker worker) {
      circuit_.emplace(inference::exact::make_plan(*graph_, {}, true, worker), *graph_,
                       context.max_bytes, worker);
    });
  }

  std::size_t terms() const { return circuit_->terms; }

  py::tuple answer(const std::vector<Reals>& tables, std::size_t draws,
                   const Context& context) const {
    std::vector<const double*> drawn;
    for (const Reals& table : tables) {
      const std::size_t cells = graph_->factors.at(drawn.size()).values.size();
      drawn.push_back(view(table, draws * cells).data());
    }
    Reals log_weights(static_cast<py::ssize_t>(draws));
    Reals joints({draws, graph_->factors.back().values.size()});
    double *const weights = log_weights.mutable_data(), *const cells = joints.mutable_data();
    without_gil(context, [&](Worker worker) {
      inference::exact::answer_for_draws(*circuit_, *graph_, drawn, {weights, draws}, cells,
                                         context.max_bytes, worker);
    });
    return py::make_tuple(log_weights, joints);
  }

 private:
  std::shared_ptr<model::FactorGraph> graph_;
  std::optional<inference::exact::Circuit> circuit_;
};

}  // namespace

void bind_bayesian(py::module_ module) {
  py::class_<BdeSource, ScorerSource>(module, "BdeSource").def(py::init(&bde_source));
  py::class_<DrawnQuery>(module, "DrawnQuery")
      .def(py::init<std::shared_ptr<model::FactorGraph>, const Context&>())
      .def_property_readonly("terms", &DrawnQuery::terms)
      .def("answer", &DrawnQuery::answer);
}

}  // namespace pgmkit::bindings
